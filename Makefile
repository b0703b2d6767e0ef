PYTHON ?= python3
PORT ?= 8080
DATA_DIR ?= .memrepo
BIN := .venv/bin
TYPESCRIPT := libs/typescript
WITH_NATS = $(if $(NATS),MEMREPO_NATS_SERVER=$$($(BIN)/python -m scripts.nats_version '$(NATS)') && export MEMREPO_NATS_SERVER &&)
# Without cached bytecode, each of pytest's processes compiles every test again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install run demo test test-processes test-long test-packaging test-browser test-claude-code test-frameworks test-deploy test-typescript typescript-types faults lint format bench scale recall eval fuzz

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' Makefile

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("memrepo needs Python 3.11 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

install: .venv/installed ## Install the command in .venv, a nats-server if there is none, and the model for search
	@$(BIN)/memrepo install-nats >/dev/null
	@$(BIN)/memrepo install-model --optional >/dev/null
	@$(BIN)/python -m compileall -q libs services

run: install ## Start memrepo (PORT=8080, DATA_DIR=.memrepo)
	@exec $(BIN)/memrepo serve --data-dir '$(DATA_DIR)' --port $(PORT)

demo: install ## Sessions in two projects learn at once, a dream adds what they missed, and each gets its own
	@$(BIN)/python -m scripts.demo

test: install ## Run the tests, against a real nats-server and real git (NATS=2.10 or 2.15)
	$(WITH_NATS) $(BIN)/pytest -q --numprocesses 3 --dist loadfile $(ARGS)

test-processes: install ## Run the manual's examples, and the tests that start, kill, pause and race services (NATS=…)
	$(WITH_NATS) $(BIN)/pytest -q --numprocesses 3 --dist worksteal --timeout 300 -m processes $(ARGS)

test-long: install ## Run the property tests with EXAMPLES cases each (10,000)
	HYPOTHESIS_EXAMPLES=$(or $(EXAMPLES),10000) $(BIN)/pytest -q --timeout 3600 -m hypothesis

test-packaging: install ## Install from a wheel and from git, and run the loop outside the checkout
	$(BIN)/pytest -q --timeout 900 -m packaging

test-browser: install ## Drive the pages in Chromium, with axe-core
	$(BIN)/python -m scripts.browser
	$(BIN)/pytest -q -m browser $(ARGS)

test-claude-code: install ## Run real Claude Code against a scripted model, with no network but loopback (Linux, npm)
	$(BIN)/python -m scripts.claude_code
	@# In its namespace pytest may be unable to clear the folders of other runs, so it gets a temporary root of its own.
	PYTEST_DEBUG_TEMPROOT="$$(mktemp -d)" PATH="$$PATH:/usr/sbin:/sbin" unshare --map-root-user --net \
		sh -c 'ip link set lo up && $(BIN)/pytest -q --timeout 300 -m claude_code tests/claude_code $(ARGS)'

test-frameworks: install ## Run the Python adapters and message formats with the real frameworks and SDKs
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,test-frameworks]'
	$(BIN)/mypy libs/memrepo_client/adapters/*.py
	$(BIN)/pytest -q tests/frameworks/test_*.py $(ARGS)

test-deploy: install ## Build the image, install the chart and check the alerts (root on Debian, micromamba)
	$(BIN)/python -m scripts.deploy_tools
	$(BIN)/pytest -q -m deploy tests/deploy $(ARGS)

$(TYPESCRIPT)/node_modules/installed: $(TYPESCRIPT)/package.json $(TYPESCRIPT)/package-lock.json | .venv/installed
	@$(BIN)/python -m scripts.packages npm=npm
	cd $(TYPESCRIPT) && npm ci --ignore-scripts --loglevel=error
	@touch $@

test-typescript: install $(TYPESCRIPT)/node_modules/installed ## Lint, pack and test the TypeScript client (Node 20)
	cd $(TYPESCRIPT) && npm run --silent lint
	$(BIN)/pytest -q --timeout 300 -m typescript tests/typescript $(ARGS)

typescript-types: .venv/installed $(TYPESCRIPT)/node_modules/installed ## Generate the TypeScript client's types after a change to the API
	$(BIN)/python -m scripts.typescript_types

faults: install ## Check the promises on a NATS cluster under faults (root on Linux; NATS=…, ARGS=--help)
	@$(BIN)/python -m scripts.packages ip=iproute2 nft=nftables
	$(WITH_NATS) $(BIN)/python -m scripts.faults $(ARGS)

lint: .venv/installed ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed ## Format the code
	$(BIN)/ruff check --fix --quiet --exit-zero
	$(BIN)/ruff format

bench: install ## Measure beside git, mem0 and a bare append (DURATION=10 for each rate, CHART=an SVG to write)
	@$(BIN)/python -m scripts.bench --seconds $(or $(DURATION),10) $(if $(CHART),--chart '$(CHART)')

scale: install ## Measure many drives, a busy neighbour and a cold start (SIZE=10000; Linux)
	@$(BIN)/python -m scripts.bench.scale --size $(or $(SIZE),10000)

recall: install ## Score search and recall (DATA=folder)
	@$(BIN)/python -m scripts.recall $(if $(DATA),--data '$(DATA)')

eval: install ## Score dreams (DATA=folder, MODEL=openai:…, JUDGE=anthropic:…, SETS=scenarios,real, LIMIT=rows, OUT=file; ARGS=--help)
	@$(BIN)/python -m scripts.evaluate $(if $(DATA),--data '$(DATA)') $(if $(MODEL),--model '$(MODEL)') \
		$(if $(JUDGE),--judge '$(JUDGE)') $(if $(SETS),--sets '$(SETS)') $(if $(LIMIT),--limit '$(LIMIT)') \
		$(if $(EVERY),--every '$(EVERY)') $(if $(AT_ONCE),--at-once '$(AT_ONCE)') $(if $(OUT),--out '$(OUT)') \
		$(if $(RECORD),--record '$(RECORD)') $(ARGS)

fuzz: .venv/installed ## Fuzz our own parsers (DURATION=600 seconds each; Linux)
	$(BIN)/python -m pip install --quiet 'atheris==3.0.0'
	@for target in $$($(BIN)/python -c 'from scripts.fuzz.targets import TARGETS; print(*TARGETS)'); do \
		echo "Fuzzing $$target"; $(BIN)/python -m scripts.fuzz $$target --seconds $(or $(DURATION),600) || exit; done
