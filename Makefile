# Every target sets up what it needs in .venv. The machine needs only Python 3.11+ and Rust.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test test-slow lint docs bench bench-compare rust-peer fuzz stress wheel wheel-test build

demo: $(VENV)/demo build
	$(BIN)/python examples/rank_features.py

# Two processes share the tests, so torch's idle threads must not spin.
test: $(VENV)/test build
	cargo test --locked -p infoxide-core
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

# The statistical checks that need many samples.
test-slow: $(VENV)/test build
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 -m slow

lint: $(VENV)/test $(VENV)/lint build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo fmt --check
	rustfmt --check --edition 2024 benches/rust_peer/src/lib.rs
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest infoxide._native --allowlist .ci/stubtest-allowlist

# The manual, in site/. Any warning is an error.
docs: $(VENV)/docs
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build

# ARGS go to pytest: make bench ARGS="-k scalar"
bench: $(VENV)/bench build
	$(BIN)/pytest benches $(ARGS)

# The infomeasure crate, which the benchmarks race once it is installed. On Debian it needs
# gfortran, libopenblas-dev, libfontconfig-dev, libssl-dev and pkg-config.
rust-peer: $(BIN)/maturin
	RUSTFLAGS="-C target-cpu=native" VIRTUAL_ENV=$(abspath $(VENV)) \
		$(BIN)/maturin develop --release --locked -m benches/rust_peer/Cargo.toml

# Fails where this run is a quarter slower than the saved one. If it passes, it is saved instead.
SAVED := .benchmarks/saved.json
COMPARE := --benchmark-compare=$(SAVED) --benchmark-compare-fail=min:25%
bench-compare: $(VENV)/bench build
	mkdir -p .benchmarks
	$(BIN)/pytest benches --no-peers --benchmark-json=$(SAVED).new \
		$(if $(wildcard $(SAVED)),$(COMPARE)) $(ARGS)
	mv $(SAVED).new $(SAVED)

# The searches and cell counts against brute force, on more cases, at each SIMD level.
FUZZ_SCALE ?= 20
fuzz: build
	set -e; for level in $$($(BIN)/python -c "import infoxide; print(*infoxide._native.simd_levels())"); do \
		INFOXIDE_SIMD=$$level FUZZ_SCALE=$(FUZZ_SCALE) cargo test --locked -p infoxide-core fuzz_; \
	done

# Memory caps, Ctrl-C, ten times the rows, and repeated calls. Needs Linux.
stress: build
	set -e; for check in memory interrupt growth leaks; do $(BIN)/python tests/stress.py $$check; done

# An sdist, and from it a manylinux wheel, in dist/. Needs Linux.
wheel wheel-test: export PATH := $(abspath $(BIN)):$(PATH)
wheel: $(VENV)/dist
	rm -rf dist
	$(BIN)/maturin build --release --locked --sdist --zig --compatibility manylinux2014 --out dist
	$(BIN)/auditwheel show dist/*.whl
	$(BIN)/twine check --strict dist/*

# Runs that wheel in clean environments. Needs qemu-user. A Python is a version or a path.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
wheel-test: wheel
	.ci/check-wheel $(NEWEST_PYTHON) highest
	.ci/check-wheel $(OLDEST_PYTHON) lowest-direct
	.ci/check-wheel $(OLDEST_PYTHON) lowest-direct qemu-x86_64 -U OPENBLAS_CORETYPE -cpu core2duo

build: $(BIN)/maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1" "maturin>=1.9,<2"

# A stamp for each dependency group of pyproject.toml.
$(addprefix $(VENV)/,demo test lint docs bench dist): $(VENV)/%: pyproject.toml | $(BIN)/maturin
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
