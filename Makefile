PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test slow-test lint

demo: $(VENV)/installed
	$(BIN)/sweep run examples/quickstart.toml --out results/quickstart --workers 2

test: $(VENV)/installed-test
	$(BIN)/pytest -n 2 --dist worksteal

slow-test: $(VENV)/installed-test
	$(BIN)/pytest -m "slow and not cluster"

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
