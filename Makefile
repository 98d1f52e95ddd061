VENV := .venv
BIN := $(VENV)/bin

.PHONY: run demo test lint generate bench chaos tools constraints

run: $(VENV)/.run
	@exec $(BIN)/wakeful up

demo: $(VENV)/.run
	@exec $(BIN)/wakeful demo $(ARGS)

# The tests start hundreds of processes, and some machines forbid those to cache their bytecode.
test: $(VENV)/.dev
	@$(BIN)/python -m compileall -q lib services apps
	$(BIN)/pytest -n 2 $(ARGS)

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
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[peers]'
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
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@ $(VENV)/.run
