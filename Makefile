PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
ACTIVE := PATH="$(abspath $(BIN)):$$PATH"
OLDEST_SKLEARN := 1.6.0
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix fastcrime_ext/compiled/*.,pyx pxd pxi h))

.PHONY: install demo test lint docs drop-in sanitize wheel bench clean

install: $(VENV)/.core

demo: $(VENV)/.core
	$(BIN)/fastcrime demo --out out/demo

test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(ACTIVE) cython-lint fastcrime_ext
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.test
	$(BIN)/mkdocs build --strict

drop-in: $(VENV)/.test
	$(ACTIVE) .ci/drop-in
	$(ACTIVE) .ci/drop-in $(OLDEST_SKLEARN)

sanitize wheel: $(VENV)/.test
	$(ACTIVE) .ci/$@ $(ARGS)

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks

clean:
	rm -rf build dist $(VENV) fastcrime_ext/compiled/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"

$(VENV)/.core: $(BUILD_INPUTS) | $(BIN)/python
	$(PIP) --editable .
	touch $@

# PyTorch goes first and pinned: left to the resolver, it brings several GB of CUDA.
$(VENV)/.test: $(BUILD_INPUTS) | $(BIN)/python
	$(PIP) torch==2.13.0
	$(PIP) --editable ".[all]" --group test --group lint --group docs --group packaging
	touch $(VENV)/.core $@

$(VENV)/.bench: $(VENV)/.test
	$(PIP) --group bench
	touch $@
