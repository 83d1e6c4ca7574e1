PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := 3.11
NEWEST := 3.15
PINS := requirements/dev.txt

# Without cached bytecode, each test worker compiles the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-lowest test-newest simulate lint test-outside bench docs lock

demo: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/demo.sh

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto $(addprefix tests/,$(TESTS))

# The main path of each area, and the tests that cost next to nothing. Keep it under a minute.
QUICK := \
	agent/test_context.py \
	api/test_surface.py \
	cli/test_exits.py cli/test_new_and_validate.py \
	daemon/test_cache.py daemon/test_checkouts.py \
	evals/test_cases.py evals/test_verdicts.py \
	git/test_merge.py git/test_source.py \
	integrations/test_register.py \
	registry/outcomes/test_commands.py registry/publish/test_publish.py \
	registry/read/test_read.py registry/roles/test_commands.py registry/search/test_command.py \
	registry/solver \
	runtime/test_examples.py \
	server/gateway/test_reading.py server/test_masking.py \
	skill support test_layout.py test_requirements.py \
	workspace/commands/test_install.py workspace/commands/test_sync.py \
	workspace/resolve/test_installing.py workspace/resolve/test_syncing.py \
	workspace/resolve/test_update.py

test-quick: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto $(addprefix tests/,$(QUICK))

# What the quick tests leave out of each library's use.
LIBRARIES := \
	cli/test_completion.py cli/test_docs.py cli/test_progress.py \
	daemon/test_repairs.py daemon/test_watching.py test_mac.py \
	git/test_checkout.py git/test_repositories.py git/test_tree_diff.py \
	runtime/test_contract.py workspace/state \
	server/test_clients.py server/test_middleware.py server/test_running.py server/test_work.py \
	server/gateway/test_passing.py server/web/test_forms.py server/web/test_reading.py \
	server/remote/test_tokens.py server/sign_on registry/search/semantic

# Each has an environment of its own. For every test: make test-lowest TESTS=
test-lowest test-newest: TESTS = $(QUICK) $(LIBRARIES)

test-lowest:
	$(MAKE) test TESTS='$(TESTS)' VENV=.venv-lowest PYTHON=python$(OLDEST) PINS=requirements/lowest.txt

test-newest:
	$(MAKE) test TESTS='$(TESTS)' VENV=.venv-newest PYTHON=python$(NEWEST)

# For example: make simulate SEED=2 STEPS=5000.
simulate: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation --keep-going \
		--seed $(or $(SEED),1) --steps $(or $(STEPS),100000)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node 22 and npm for the real agents, and these on PATH: chromium, firefox, geckodriver,
# nginx, sshd, gitea, actionlint, caddy and docker-compose.
test-outside: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet playwright pre-commit selenium
	npm install --prefix tests/outside --no-audit --no-fund
	$(BIN)/pytest -q tests/outside

# Needs Node 22 and npm, for the peers.
bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.install
	$(BIN)/python -m benchmarks.update
	$(BIN)/python -m benchmarks.monorepo
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.guard
	$(BIN)/python -m benchmarks.daemon
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.fleet
	$(BIN)/python -m benchmarks.idle_daemons
	$(BIN)/python -m benchmarks.outcomes
	$(BIN)/python -m benchmarks.falls
	$(BIN)/python -m benchmarks.evals.verdicts
	$(BIN)/python -m benchmarks.load_hook
	$(BIN)/python -m benchmarks.resolve
	$(BIN)/python -m benchmarks.context
	$(BIN)/python -m benchmarks.gateway

docs: $(VENV)/.installed
	$(BIN)/python scripts/command_reference.py > docs/reference/commands.md

# Pins stay unless pyproject.toml moves them. For newer ones: make lock UPGRADE=--upgrade.
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --python-version $(OLDEST) \
	--no-annotate --custom-compile-command 'make lock'

lock: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(COMPILE) $(UPGRADE) --extra dev --universal --output-file requirements/dev.txt
	$(COMPILE) $(UPGRADE) --extra test --python-platform linux --resolution lowest-direct \
		--output-file requirements/lowest.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("skillsync needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml $(PINS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --requirement $(PINS)
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@ $(VENV)/.installed
