PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.dev

# Pass options with ARGS, for example: make demo ARGS="--port 8000"
demo: .venv/.core
	$(BIN)/annotate-app demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	$(BIN)/python -m compileall -q annotate_app db exports
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[dev,models]"
	$(BIN)/python -m compileall -q annotate_app db exports
	touch $@ .venv/.core
