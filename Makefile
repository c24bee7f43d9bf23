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
EVERY_SIMD = from tinytensor._cext.simd import AVAILABLE; print(*AVAILABLE)
SANITIZED := build/sanitize
SOURCES := README.md pyproject.toml setup.py asv_bench docs examples plugins tests tinytensor tools
# ASan must load first, and must find the C++ library to follow PyTorch's exceptions.
RUN_SANITIZED = cd $(SANITIZED) && PYTHONPATH="$$PWD" PYTHONMALLOC=malloc \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=512:malloc_context_size=0 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 $(RUN)
GPU_TESTS = $(if $(FAMILY),tests/cuda/test_table.py --all --family $(FAMILY),tests/cuda)
GPU_WORKERS = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses auto --maxprocesses 8)

.PHONY: demo test test-all test-long test-gpu sanitize fuzz lint docs bench compare stubs api build dev clean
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

# Memory, threads, Ctrl-C and resuming, at full length.
test-long: dev
	$(PYTEST) tests/long_runs --long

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

# The kernel tests and the quick fuzzing on each SIMD build, under ASan and UBSan. It needs GCC.
# A copy of the sources is built, so that the ordinary build stays as it is.
sanitize: $(SANITIZED)
	@set -e; for build in $$($(RUN_SANITIZED) -c '$(EVERY_SIMD)'); do \
		echo "TINYTENSOR_SIMD=$$build"; \
		(export TINYTENSOR_SIMD=$$build; $(RUN_SANITIZED) -m pytest --quiet --capture=sys \
			--ignore tests/cuda -m kernel $(ARGS)); done

# Long fuzzing under the same checks. ARGS=--help lists the options.
fuzz: $(SANITIZED)
	$(RUN_SANITIZED) -m tests.fuzz $(ARGS)

.PHONY: $(SANITIZED)
$(SANITIZED): $(VENV)/installed-dev
	mkdir -p $@ && cd $@ && rm -rf $(SOURCES)
	tar -cf - --exclude '*.so' --exclude __pycache__ $(SOURCES) | tar -xf - -C $@
	cd $@ && TINYTENSOR_SANITIZE=1 $(RUN) setup.py --quiet build_ext --inplace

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
	$(RUN) tools/released_api.py
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# The manual, with its notebooks run.
docs: dev
	$(RUN) -m sphinx -W --quiet docs build/docs
	@echo "The manual is at build/docs/index.html"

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

# Add new public names and parameters to the list that `make lint` holds the library to.
api: dev
	$(RUN) tools/released_api.py --record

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
	rm -rf build dist docs/api docs/course .*_cache .hypothesis asv_bench/.asv/env asv_bench/.asv/html
	find tinytensor -name '*.so' -delete
	find tinytensor plugins tests tools asv_bench/benchmarks -name __pycache__ -prune -exec rm -rf {} +
