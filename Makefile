PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without cached bytecode, each test worker compiles the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick simulate lint test-outside bench docs

demo: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/demo.sh

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto

# The main path of each area, and the tests that cost next to nothing. Keep it under a minute.
QUICK := \
	agent/test_context.py \
	api/test_surface.py \
	cli/test_exits.py cli/test_new_and_validate.py \
	daemon/test_cache.py daemon/test_checkouts.py \
	git/test_merge.py git/test_source.py \
	integrations/test_register.py \
	registry/outcomes/test_commands.py registry/publish/test_publish.py \
	registry/read/test_read.py registry/roles/test_commands.py registry/search/test_command.py \
	registry/solver \
	runtime/test_examples.py \
	server/gateway/test_reading.py server/test_masking.py \
	skill support test_layout.py \
	workspace/commands/test_install.py workspace/commands/test_sync.py \
	workspace/resolve/test_installing.py workspace/resolve/test_syncing.py \
	workspace/resolve/test_update.py

test-quick: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto $(addprefix tests/,$(QUICK))

# For example: make simulate SEED=2 STEPS=5000.
simulate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation --keep-going \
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
