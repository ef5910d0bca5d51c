PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
ACTIVE := PATH="$(abspath $(BIN)):$$PATH"
OLDEST_SKLEARN := $(shell sed -n 's/.*"scikit-learn>=\(.*\)",/\1/p' pyproject.toml)
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix fastcrime_ext/compiled/*.,pyx pxd h))

.PHONY: install demo neural test lint docs drop-in sanitize wheel lowest newest bench clean

install: $(VENV)/.core

demo: $(VENV)/.core
	$(BIN)/fastcrime demo --out out/demo

neural: $(VENV)/.neural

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

lowest newest: | $(BIN)/python
	$(ACTIVE) .ci/versions $@ $(ARGS)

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

$(VENV)/.test: $(BUILD_INPUTS) | $(BIN)/python
	$(PIP) --editable ".[numba,osm,text,dask]" --group test --group lint --group docs --group packaging
	touch $(VENV)/.core $@

# On Linux, the public index's PyTorch brings several GB of CUDA. A CPU build of this version, installed first, is kept.
$(VENV)/.neural: $(VENV)/.test
	$(PIP) torch==2.13.0 $$($(BIN)/python .ci/requirements.py --only neural)
	touch $@

$(VENV)/.bench: $(VENV)/.neural
	$(PIP) --group bench
	touch $@
