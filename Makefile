# Each target makes .venv and installs what it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Tests and sweeps already run a process on each core.
export OMP_NUM_THREADS ?= 1
export OPENBLAS_NUM_THREADS ?= 1
# Without cached bytecode, each of the tests' many processes spends seconds on its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint compile docs site pins

demo: .venv/.core
	$(BIN)/abio run demo --out runs/demo
	$(BIN)/abio run frontier-v1 --dial 'level=[1, 3]' --trials 3 --out runs/demo-frontier \
		--agent reference --agent linear --agent random

test: compile
	$(BIN)/pytest --numprocesses auto --dist loadfile

test-slow: compile
	$(BIN)/pytest -m slow --timeout 7200

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.core
	$(BIN)/python docs/task_pages.py

# The manual as a site, in site/manual. A broken link, anchor or API name fails it.
site: .venv/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs site/manual

# Pins the worlds and episodes of each id that has none yet.
pins: .venv/.dev
	for script in golden pins society_golden; do PYTHONPATH=tests $(BIN)/python -m support.$$script; done

# Fills Numba's cache once, so that the test processes do not each compile the same code.
compile: .venv/.dev
	$(BIN)/abio warm

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --no-compile --editable '.[dev]'
	touch $@ .venv/.core
