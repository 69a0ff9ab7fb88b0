PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
PIP := $(BIN)/python -m pip install --quiet
COMPILED := $(shell find src csrc -name '*.p[yx][xd]' -o -name '*.[ch]')

.PHONY: demo test lint docs pictures bench wheel sanitize kernels

demo: .venv/sinkrank
	@mkdir -p build/demo
	$(BIN)/sinkrank track examples/football.csv --plot build/demo/history.png
	@echo
	$(BIN)/sinkrank predict examples/football.csv
	@echo
	$(BIN)/sinkrank track examples/football.csv -o build/demo/league.html --title "An invented league"
	@echo "These teams are invented. Open build/demo/league.html and build/demo/history.png to see more."

test: .venv/sinkrank .venv/test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

lint: .venv/sinkrank .venv/test .venv/lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/cython-lint $(filter %.pyx %.pxd,$(COMPILED))
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Any warning, such as a broken link or a malformed docstring, is an error.
docs: .venv/sinkrank .venv/docs
	rm -rf site docs/api
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --doctree-dir build/doctrees docs site

# Redraws the pictures of the tutorials and the README, by running their examples.
pictures: .venv/sinkrank .venv/test
	mkdir -p build
	$(BIN)/python -m pytest -q --basetemp build/pictures docs/tutorials tests/test_manual.py -k "tutorials or commands"
	find build/pictures -name '*.png' -exec cp {} docs/images ';'

# The scoreboard. ARGS goes to pytest: ARGS="-k rate --seed 3 --scale 0.5 --memory".
bench: .venv/sinkrank .venv/bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m pytest bench -k "not family" $(ARGS)

wheel: .venv/wheel
	bash .ci/check-wheel $(PYTHONS)

sanitize: .venv/sinkrank .venv/test
	bash .ci/check-sanitized

# Recompiles only what has changed since its last run.
kernels: .venv/sinkrank
	$(BIN)/python setup.py --quiet build_ext --inplace

.venv/pip:
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	touch $@

.venv/sinkrank: .venv/build setup.py $(COMPILED)
	@echo "Compiling sinkrank, which takes a minute or two"
	$(PIP) --no-build-isolation --editable ".[all]"
	touch $@

.venv/build .venv/test .venv/lint .venv/docs .venv/bench .venv/wheel: .venv/pip pyproject.toml
	$(PIP) --group $(@F)
	touch $@
