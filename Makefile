# Every target sets up what it needs in .venv. The machine needs only Python 3.11+ and Rust.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint bench bench-compare build

demo: $(VENV)/demo build
	$(BIN)/python examples/rank_features.py

test: $(VENV)/test build
	cargo test --locked -p infoxide-core
	$(BIN)/pytest

lint: $(VENV)/test $(VENV)/lint build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo fmt --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest infoxide._native --allowlist .ci/stubtest-allowlist

# ARGS go to pytest: make bench ARGS="-k scalar"
bench: $(VENV)/bench build
	$(BIN)/pytest benches $(ARGS)

# Saves this run, and fails where it is a quarter slower than the last saved one.
COMPARE := --benchmark-compare --benchmark-compare-fail=min:25%
bench-compare: $(VENV)/bench build
	$(BIN)/pytest benches --no-peers --benchmark-autosave \
		$(if $(wildcard .benchmarks/*/*.json),$(COMPARE)) $(ARGS)

build: $(BIN)/maturin
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --release --locked

$(BIN)/maturin:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1" "maturin>=1.9,<2"

# A stamp for each dependency group of pyproject.toml.
$(addprefix $(VENV)/,demo test lint bench): $(VENV)/%: pyproject.toml | $(BIN)/maturin
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
