PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: setup demo test lint format generated bench results

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/taskloom demo

# Many tests wait for servers, so a third process pays. Threads that spin would starve the others.
test: setup
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 3 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

generated: setup
	$(BIN)/python -m taskloom.service > openapi/openapi.json
	$(BIN)/python -m tests.docs.write_specs

# qpth runs on numpy 2 but declares that it does not, so it cannot be in the extra.
.venv/peers: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/pip install --quiet --no-deps qpth==0.0.18
	touch $@

results: setup
	$(BIN)/python -m benchmarks.results $(ARGS)

bench: .venv/peers
	$(BIN)/python -m benchmarks.speed $(ARGS)
