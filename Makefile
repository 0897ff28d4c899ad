PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST_CODEX := 0.167.0

WEB := $(shell find web src/pilothouse/protocol \( -name node_modules -o -name tests -o -name __pycache__ \
	-o -name protocol.ts \) -prune -o -type f -print)
NPM := PATH="$(abspath $(BIN)):$$PATH" npm --prefix web --silent
# Tests often wait, so it takes more workers than cores to keep two cores busy.
PYTEST := $(BIN)/pytest -n 4 --dist worksteal

.PHONY: run test lint page browser ntfy screenshot interop trials test-oldest bench format lock clean

run: $(VENV)/.runtime  ## Set up and serve; starts the demo on a machine with no Codex home
	@$(BIN)/pilothouse

test: lint browser ntfy  ## Every check that CI runs
	$(PYTEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run check

page: $(VENV)/.dev  ## Build the page again, without installing anything
	$(NPM) run build

browser: $(VENV)/.dev
	@$(BIN)/python -m tests.kit.browser

# A real server for the notification tests, which are skipped if it cannot be had.
ntfy: $(VENV)/.dev
	@command -v ntfy >/dev/null || test -x $(VENV)/ntfy/bin/ntfy || \
		micromamba create -y -p $(abspath $(VENV))/ntfy -c conda-forge ntfy >/dev/null 2>&1 || true

screenshot: browser  ## Take the README's picture from the demo
	$(BIN)/python -m docs.screenshot

test-oldest: browser ntfy  ## The tests, on the oldest supported Codex
	$(BIN)/pip install -q --upgrade --target $(VENV)/oldest openai-codex-cli-bin==$(OLDEST_CODEX)
	TEST_CODEX=$(abspath $(VENV))/oldest/codex_cli_bin/bin/codex $(PYTEST)

trials: browser  ## Kills, limits, installs and fuzzing; about an hour, so not in CI
	$(BIN)/pytest trials
	$(BIN)/pytest tests/acceptance --everywhere -k remote
	$(BIN)/pytest tests/fuzz --hypothesis-profile long

bench: browser  ## Speed and memory, beside Codex alone; OPTIONS=--openclaw adds OpenClaw
	@$(BIN)/pip install -q -r requirements/bench.txt
	@$(BIN)/python -m benchmarks $(OPTIONS)

interop: $(VENV)/.dev  ## The real OpenClaw, three ways; large and slow, so not in CI
	$(BIN)/pytest interop

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(NPM) run format

PIN := uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:  ## Pin the dependencies again (needs uv)
	$(PIN) -o requirements/runtime.txt
	$(PIN) --all-extras --group dev -c requirements/runtime.txt -o requirements/dev.txt
	$(PIN) --group bench -c requirements/dev.txt -o requirements/bench.txt

clean:
	rm -rf $(VENV) web/node_modules web/src/gateway/protocol.ts src/pilothouse/page
	rm -rf .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Pilothouse needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements/runtime.txt $(WEB) | $(BIN)/pip
	@echo "Installing Pilothouse and Codex into $(VENV) ..."
	@$(BIN)/pip install -q -r requirements/runtime.txt -e .
	@touch $@

$(VENV)/.dev: requirements/dev.txt $(VENV)/.runtime
	$(BIN)/pip install -q -r requirements/dev.txt
	@touch $@
