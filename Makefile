# Every target sets up .venv with what it needs, and recompiles only what has changed.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet
RUN := "$(BIN)/python"
PYTEST := $(RUN) -m pytest --quiet --numprocesses auto
BUILD_TOOLS := $(shell sed -n 's/", "/" "/g; s/^requires = \[\(.*\)\]/\1/p' pyproject.toml)
CYTHON_FILES = $(shell find tinytensor -name '*.pyx' -o -name '*.px[di]')
SLOWER_SIMD = from tinytensor._cext.simd import AVAILABLE, BUILD; print(*set(AVAILABLE) - {BUILD})
GPU_TESTS = $(if $(FAMILY),tests/cuda/test_table.py --all --family $(FAMILY),tests/cuda)
GPU_WORKERS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses auto --maxprocesses 8)

.PHONY: demo test test-all test-gpu lint bench compare stubs build dev clean
.NOTPARALLEL:

# Train a small GPT, on FILE=... if given.
demo: build
	$(RUN) -m tinytensor demo $(if $(FILE),"$(FILE)")

# Other back ends, rare dtypes and the other SIMD builds run only primitives and kernels.
test: lint
	$(call pytest_on_each_build,,-m kernel)

# Everything on everything.
test-all: lint
	$(call pytest_on_each_build,--all,--all)

# The CUDA tests and timings on a real GPU, with what PYTHON has installed and with no network.
# FAMILY=name runs one file of tests/table instead, on every dtype. ARGS go to pytest.
test-gpu: export PYTHONPATH := $(CURDIR):$(CURDIR)/plugins/cuda$(if $(PYTHONPATH),:$(PYTHONPATH))
test-gpu: export PYTHONUNBUFFERED := 1
test-gpu:
	$(PYTHON) setup.py --quiet egg_info build_ext --inplace
	$(PYTHON) -c 'import tinytensor; print(tinytensor.cuda.get_device_properties())'
	@status=0; \
	$(PYTHON) -m pytest --quiet --gpu $(GPU_WORKERS) $(GPU_TESTS) $(ARGS) || status=1; \
	$(if $(FAMILY),,$(PYTHON) asv_bench/on_gpu.py || status=1;) \
	exit $$status

define pytest_on_each_build
$(PYTEST) $(1)
@set -e; for build in $$($(RUN) -c '$(SLOWER_SIMD)'); do \
	echo "TINYTENSOR_SIMD=$$build"; TINYTENSOR_SIMD=$$build $(PYTEST) $(2); done
endef

lint: dev
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	@echo cython-lint; PATH="$(BIN):$$PATH" cython-lint $(CYTHON_FILES)
	$(RUN) tools/generate_index.py --check
	$(RUN) tools/generate_stubs.py --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# Measure this checkout, and build pages from all results so far. ARGS go to `asv run`.
bench: dev
	cd asv_bench && "$(BIN)/asv" machine --yes
	cd asv_bench && "$(BIN)/asv" run --python=same --set-commit-hash $$(git rev-parse HEAD) $(ARGS)
	cd asv_bench && "$(BIN)/asv" publish
	@echo 'To read the pages: cd asv_bench && "$(BIN)/asv" preview'

# The same cases beside PyTorch. ARGS=--help lists the options.
compare: dev
	$(RUN) asv_bench/compare.py $(ARGS)

# Run after changing an operator's signature or first sentence.
stubs: dev
	$(RUN) tools/generate_index.py
	$(RUN) tools/generate_stubs.py

build: $(VENV)/installed
	$(RUN) setup.py --quiet build_ext --inplace

dev: $(VENV)/installed-dev build

# An isolated build would put Cython at a temporary path, and the next build would start over.
$(VENV)/installed: pyproject.toml
	test -x "$(BIN)/pip" || $(PYTHON) -m venv "$(VENV)"
	$(PIP) $(BUILD_TOOLS)
	@echo "Compiling the kernels. The first time takes a few minutes."
	$(PIP) --no-build-isolation --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(PIP) --no-build-isolation --editable ".[dev]"
	touch $@

# Keeps .venv and the benchmark results.
clean:
	rm -rf build dist .*_cache .hypothesis asv_bench/.asv/env asv_bench/.asv/html
	find tinytensor -name '*.so' -delete
	find tinytensor plugins tests tools asv_bench/benchmarks -name __pycache__ -prune -exec rm -rf {} +
