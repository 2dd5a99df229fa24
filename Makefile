PYTHON ?= python3
PREFIX ?= $(HOME)/.local
EXTRAS ?=
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint test-image install

demo: $(READY)
	$(BIN)/python contrib/demo/demo.py

test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test-image:
	tests/image/build

install:
	$(PYTHON) -m venv "$(PREFIX)/lib/webporter"
	"$(PREFIX)/lib/webporter/bin/pip" install --quiet --constraint requirements.lock '.[embedded$(EXTRAS:%=,%)]'
	mkdir -p "$(PREFIX)/bin"
	ln -sf "$(abspath $(PREFIX))"/lib/webporter/bin/webporter* "$(PREFIX)/bin"

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
