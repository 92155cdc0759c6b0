PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
NPM := npm --loglevel=error --no-audit --no-fund

.PHONY: install tools run test test-slow lint bench fidelity lock

install: $(READY)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Harvester needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

# Other people's tools, which check our exports. Some are copyleft or pin old libraries, so they live apart.
tools: .tools/.ready .tools/generators/.ready .tools/seaweedfs/bin/weed

.tools/.ready: tests/exchange/tools.txt
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --requirement $<
	@touch $@

# An S3 server, which the tests of copies run on loopback.
.tools/seaweedfs/bin/weed: | .tools/.ready
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/.tools/seaweedfs --override-channels --channel conda-forge seaweedfs=4.18; \
	else echo "micromamba is not installed, so the tests of S3 need SeaweedFS's weed on the PATH" >&2; fi

# Site generators, and ReplayWeb.page without the packages that its desktop version needs.
# The stamp holds the pins, so that sites are built again when they change.
.tools/generators/.ready: $(addprefix tests/support/generators/,requirements.txt package.json package-lock.json)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --no-deps --requirement $<
	cp $^ $(@D)
	cd $(@D) && $(NPM) ci --ignore-scripts
	cd $(@D) && tar -xzf "$$($(NPM) pack replaywebpage@2.5.3)" --strip-components 1 package/ui.js package/sw.js
	cat $^ >$@

# The URL travels in the environment, so that neither make nor the shell reads its & or $.
run: export HARVEST_URL := $(value URL)
run: $(READY)
	@if [ -n "$$HARVEST_URL" ]; then $(BIN)/harvester crawl "$$HARVEST_URL"; else $(BIN)/python -m harvester.demo demo; fi

# Temporary files cost less in memory. It needs 4 GB free there, and a mount that lets programs run.
IN_MEMORY = $(shell grep -s ' /dev/shm ' /proc/mounts | grep -qv noexec && df -Pk /dev/shm | awk 'NR == 2 && $$4 > 4e6 { print $$6 }')

# Some tests mostly wait, so it takes four processes to keep two cores busy.
test: CHOSEN = not slow
test-slow: CHOSEN = slow
test test-slow: export TMPDIR ?= $(or $(IN_MEMORY),/tmp)
test test-slow: $(READY)
	@# They start hundreds of commands, each of which would compile the source where Python writes no bytecode.
	$(BIN)/python -m compileall -q harvester spiders pipelines sitemaps
	@# Likewise each test process would rewrite the assertions of every test file.
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 4 --dist worksteal -o tmp_path_retention_count=1 -m "$(CHOSEN)" $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks.peers $(if $(ONLY),--only $(ONLY))

fidelity: $(READY) tools .tools/frameworks/.ready
	$(BIN)/python -m benchmarks.fidelity $(if $(ONLY),--only $(ONLY))

# Only that benchmark needs these, and they are too large to install for every test run.
.tools/frameworks/.ready: $(addprefix benchmarks/generators/,package.json package-lock.json)
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && $(NPM) ci --ignore-scripts
	cat $^ >$@

lock:
	uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
