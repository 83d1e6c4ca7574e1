PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test simulate lint test-outside bench docs

demo: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/demo.sh

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto

# For example: make simulate SEED=2 STEPS=5000. Scratch files go to memory where there is /dev/shm.
simulate: $(VENV)/.installed-dev
	$(if $(wildcard /dev/shm),TMPDIR=/dev/shm) $(BIN)/python -m tests.simulation --keep-going \
		--seed $(or $(SEED),1) --steps $(or $(STEPS),100000)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node 22 and npm for the real agents, and chromium, sshd, gitea and actionlint on PATH.
test-outside: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet playwright pre-commit
	npm install --prefix tests/outside --no-audit --no-fund
	$(BIN)/pytest -q tests/outside

# Needs Node 22 and npm, for the peers.
bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.install
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.guard
	$(BIN)/python -m benchmarks.daemon
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.outcomes
	$(BIN)/python -m benchmarks.resolve
	$(BIN)/python -m benchmarks.context
	$(BIN)/python -m benchmarks.gateway

docs: $(VENV)/.installed
	$(BIN)/python scripts/command_reference.py > docs/commands.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("skillsync needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
