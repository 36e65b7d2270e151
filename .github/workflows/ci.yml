name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: .ci/run

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --upgrade "pip>=25.1" && python -m pip install --group dist
      - name: Build the sdist and a manylinux wheel
        if: runner.os == 'Linux'
        run: maturin build --release --locked --sdist --zig --compatibility manylinux2014 --out dist
      - name: Build a wheel
        if: runner.os != 'Linux'
        run: maturin build --release --locked --out dist
      - run: twine check --strict dist/*
      - name: Run it with the oldest Python and dependencies
        run: .ci/check-wheel 3.11 lowest-direct
      - name: Run it with the newest
        run: .ci/check-wheel 3.15 highest
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: dist
