PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST_CODEX := 0.167.0

WEB := $(shell find web src/pilothouse/protocol \( -name node_modules -o -name tests -o -name __pycache__ \
	-o -name protocol.ts \) -prune -o -type f -print)
NPM := PATH="$(abspath $(BIN)):$$PATH" npm --prefix web --silent
# Tests often wait, so it takes more workers than cores to keep two cores busy.
PYTEST := $(BIN)/pytest -n 4 --dist worksteal
PAGE := src/pilothouse/page/index.html
SIDE_BY_SIDE := --no-print-directory -j 4

.PHONY: run check test lint lint-python lint-types lint-page quick page fresh-page browser ntfy caddy
.PHONY: screenshot interop trials test-oldest bench format lock clean

run: fresh-page  ## Set up and serve; starts the demo on a machine with no agent's home
	@$(BIN)/pilothouse

check: $(VENV)/.dev  ## The linters, the type checkers and every test that starts no process
	@$(MAKE) $(SIDE_BY_SIDE) quick lint

test:  ## Every check that CI runs
	@$(MAKE) $(SIDE_BY_SIDE) ntfy caddy browser lint
	@$(MAKE) --no-print-directory fresh-page
	$(PYTEST)

quick: $(VENV)/.dev
	$(BIN)/pytest -q -m quick

lint: lint-types lint-page lint-python

lint-python: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

lint-types: $(VENV)/.dev
	$(BIN)/mypy

lint-page: $(VENV)/.dev
	$(NPM) run check

page: $(VENV)/.dev  ## Build the page again, without installing anything
	$(NPM) run build

# An install builds the page, so its age is looked at only afterwards.
fresh-page: $(VENV)/.runtime
	@$(MAKE) -s $(PAGE)

# Without the developers' Node, only an install has one to build with.
$(PAGE): $(WEB)
	if test -f $(VENV)/.dev; then $(NPM) run build; else $(BIN)/pip install -q --no-deps -e .; fi

browser: $(VENV)/.dev
	@$(BIN)/python -m tests.kit.browser

# Real servers for the tests of notifications and of a proxy, which are skipped without them.
caddy: ntfy  # Two micromambas at once would contend for their cache.
ntfy caddy: | $(BIN)/pip
	@command -v $@ >/dev/null || test -x $(VENV)/$@/bin/$@ || \
		micromamba create -y -p $(abspath $(VENV))/$@ -c conda-forge $@ >/dev/null 2>&1 || true

screenshot: browser fresh-page  ## Take the README's picture from the demo
	$(BIN)/python -m docs.screenshot

test-oldest: browser fresh-page ntfy caddy  ## The tests, on the oldest supported Codex
	$(BIN)/pip install -q --upgrade --target $(VENV)/oldest openai-codex-cli-bin==$(OLDEST_CODEX)
	TEST_CODEX=$(abspath $(VENV))/oldest/codex_cli_bin/bin/codex $(PYTEST)

trials: browser fresh-page  ## Kills, limits, installs and fuzzing; about an hour, so not in CI
	@$(BIN)/pip install -q -r requirements/trials.txt
	$(BIN)/pytest trials
	$(PYTEST) --exhaustive -m exhaustive
	$(BIN)/pytest tests/fuzz --hypothesis-profile long

bench: browser fresh-page  ## Speed and memory, beside Codex alone; OPTIONS=--openclaw adds OpenClaw
	@$(BIN)/pip install -q -r requirements/bench.txt
	@$(BIN)/python -m benchmarks $(OPTIONS)

interop: $(VENV)/.dev fresh-page  ## The real OpenClaw, three ways; large and slow, so not in CI
	$(BIN)/pytest interop

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(NPM) run format
	$(BIN)/python -m docs.reference

PIN := uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:  ## Pin the dependencies again (needs uv)
	$(PIN) -o requirements/runtime.txt
	$(PIN) --all-extras --group dev -c requirements/runtime.txt -o requirements/dev.txt
	$(PIN) --group bench -c requirements/dev.txt -o requirements/bench.txt
	$(PIN) --group trials -c requirements/dev.txt -o requirements/trials.txt

clean:
	rm -rf $(VENV) web/node_modules web/src/gateway/protocol.ts src/pilothouse/page
	rm -rf .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Pilothouse needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements/runtime.txt web/package-lock.json | $(BIN)/pip
	@echo "Installing Pilothouse and Codex into $(VENV) ..."
	@$(BIN)/pip install -q -r requirements/runtime.txt -e .
	@touch $@

$(VENV)/.dev: requirements/dev.txt $(VENV)/.runtime
	$(BIN)/pip install -q -r requirements/dev.txt
	@touch $@
