VENV := .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run demo test bytecode lint generate bench chaos tools constraints

run: $(VENV)/.run
	@exec $(BIN)/wakeful up

demo: $(VENV)/.run
	@exec $(BIN)/wakeful demo $(ARGS)

# One worker more than two cores, since many tests spend a part of their time waiting.
test: bytecode
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

# The tests start thousands of processes, and some machines forbid those to cache their bytecode.
# A file of a dependency that does not compile is no reason to stop.
bytecode: $(VENV)/.dev
	@$(BIN)/python -m compileall -qq -j 0 -x /tests/ $(VENV)/lib lib services apps || true

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/buf lint
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/check-generated.sh

generate: $(VENV)/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" sh scripts/generate.sh lib

bench: $(VENV)/.dev
	@$(PIP_INSTALL) -e '.[peers]'
	$(BIN)/python -m benchmarks.throughput $(ARGS)

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

# The programs that the tests of deploy/ use. Without them those tests skip, except in CI.
tools: .tools/bin/kube-apiserver

.tools/bin/kube-apiserver:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --channel conda-forge \
		kubernetes-server kubernetes-client etcd grpcurl docker-compose bubblewrap

# Pins what pyproject.toml names. ARGS=--upgrade also moves the pins that are there.
constraints: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --extra dev --extra peers --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(ARGS)

$(BIN)/pip:
	@sh scripts/create-venv.sh $(VENV) "$(PYTHON)"

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Wakeful into $(VENV)."
	@$(PIP_INSTALL) -e .
	@touch $@

# uv is quicker, but it does not know of a mirror that is configured only for pip.
$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) uv
	$(BIN)/uv pip install --quiet --python $(VENV) -c constraints.txt -e '.[dev]' \
		|| { echo "Installing with pip instead."; $(PIP_INSTALL) -e '.[dev]'; }
	@touch $@ $(VENV)/.run
