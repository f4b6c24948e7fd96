PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: example install lint test test-slow benchmark pins

example: install
	test -d inbox/missions || $(BIN)/python example/write_events.py inbox/missions
	$(BIN)/countproof run

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,bench,spark]'
	touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test: install
	$(BIN)/pytest -q -n auto --dist worksteal

# Needs Chromium and Java on PATH, and micromamba and npm to fetch the compilers.
test-slow: install
	tools="$$(.ci/toolchains)" && PATH="$$tools:$$PATH" $(BIN)/pytest -q -n auto --dist worksteal -m slow

benchmark: install
	$(BIN)/python -m benchmarks $(CASES)

# Pins what is installed. Upgrade the environment first.
pins:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
