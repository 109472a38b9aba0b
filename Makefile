PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint soak bundle

demo: .venv/.camera
	$(BIN)/platecam demo

test: .venv/.developer
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

soak: .venv/.developer
	PYTHONPATH=tests $(BIN)/python -m camera.soak $(ARGS)

bundle: .venv/.developer
	$(BIN)/python -m deploy.bundle --arch arm64

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.camera: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.developer: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[train,central,dev]"
	touch $@
