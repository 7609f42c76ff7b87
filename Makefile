# Each target sets up what it needs in .venv. It takes only Python 3.11 to 3.14, and make.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run demo test lint bench

run: $(VENV)/.has-service
	$(BIN)/foldstack serve $(ARGS)

demo: $(VENV)/.has-service
	$(BIN)/python examples/demo.py

test: $(VENV)/.has-test
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every speed and accuracy benchmark. Those that need a suite of tables run with SUITE=folder.
# The two of endurance, `faults` and `soak`, take ten minutes each and are run by name.
bench: $(VENV)/.has-test $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(SUITE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

# An extra of pyproject.toml, such as .venv/.has-s3
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[$*]"
	@touch $@
