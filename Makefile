PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD := pyproject.toml setup.py $(wildcard csrc/*)

.PHONY: demo test test-job lint

demo: $(VENV)/.plain
	$(BIN)/zarengine resolve examples/stories.txt --split paragraphs

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

# Installs the package into fresh environments, once with its oldest dependencies and once with Ray,
# so it needs the package index and a few minutes.
test-job: $(VENV)/.dev
	$(BIN)/python -m pytest -m job

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: $(BUILD) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(BUILD) constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.plain
