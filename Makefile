VENV ?= .venv
BIN := $(VENV)/bin
PYTHON_VERSION := $(shell cat .python-version)
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv || echo .uv/bin/uv)
INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode -e

.PHONY: run test test-fast lint

run: $(VENV)/app.stamp
	$(BIN)/mirror app

test: $(VENV)/dev.stamp
	$(BIN)/pytest

test-fast: $(VENV)/dev.stamp
	$(BIN)/pytest -n auto -m "not browser and not integration and not model and not statistical"

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.uv/bin/uv:
	python3 -m pip install --quiet --upgrade --target .uv uv

# The marker's name holds the version, so an environment for another Python is replaced.
$(VENV)/python-$(PYTHON_VERSION).stamp: | $(filter .uv/bin/uv,$(UV))
	$(UV) venv --no-project --seed --clear --python $(PYTHON_VERSION) $(VENV)
	touch $@

$(VENV)/app.stamp: pyproject.toml $(VENV)/python-$(PYTHON_VERSION).stamp
	$(INSTALL) .
	touch $@

$(VENV)/dev.stamp: pyproject.toml $(VENV)/python-$(PYTHON_VERSION).stamp
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/app.stamp
