name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test

  # PyTorch is not needed here, so these reach the ends of what pyproject.toml claims.
  install:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, python: "3.10", numpy: numpy==1.26.0, cc: clang, openmp: "0" }
          - { runner: ubuntu-24.04, python: "3.x", numpy: numpy, cc: gcc, openmp: "1" }
          - { runner: ubuntu-24.04-arm, python: "3.11", numpy: numpy, cc: gcc, openmp: "1" }
    env:
      CC: ${{ matrix.cc }}
      TINYTENSOR_OPENMP: ${{ matrix.openmp }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - run: python -m pip install . "${{ matrix.numpy }}"
      - run: python tools/check_install.py
