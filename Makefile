PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-all lint pytest test-lowest lock dist messages fuzz bench compiler conformance models

run: .venv/app.installed
	$(BIN)/tilescope serve $(ARGS)

test: lint
	$(BIN)/$(PYTEST) -m 'not slow and not installs' $(ARGS)

test-all: lint pytest

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/dev.installed
	$(BIN)/$(PYTEST) $(ARGS)

# The tests again, with each direct dependency at its lower bound.
test-lowest: .venv/dev.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --python .venv-lowest --resolution lowest-direct --compile-bytecode -e . -r pyproject.toml --extra dev
	.venv-lowest/bin/$(PYTEST) $(ARGS)

# Keeps the versions that still fit. ARGS=--upgrade takes the newest.
lock: .venv/dev.installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate --quiet \
		--custom-compile-command 'make lock' --output-file requirements.lock $(ARGS)

dist: .venv/dev.installed
	$(BIN)/uv build

messages: .venv/dev.installed
	$(BIN)/python -m tilescope.language.update

fuzz: .venv/dev.installed
	FUZZ_COUNT=10000 $(BIN)/$(PYTEST) tests/fuzz $(ARGS)

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

# The compiler and torch, for the tests that need them.
compiler: .venv-conformance/installed

conformance: .venv-conformance/installed
	.venv-conformance/bin/python -m conformance $(ARGS)

models: .venv-models/installed
	.venv-models/bin/python -m benchmarks.onnx_models $(ARGS)

# $(call install,WHAT), into the environment that the target lies in. pip compiles all but an editable package.
install = $(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --disable-pip-version-check $(1) \
	&& $(@D)/bin/python -m compileall -q engine && touch $@

.venv/app.installed: pyproject.toml requirements.lock
	$(call install,-r requirements.txt -c requirements.lock)

.venv/dev.installed: requirements.lock
	$(call install,--no-deps -e . -r requirements.lock)

.venv-bench/installed: pyproject.toml benchmarks/requirements.txt conformance/requirements.txt
	$(call install,-e '.[onnx]' -r benchmarks/requirements.txt)

.venv-conformance/installed: pyproject.toml conformance/requirements.txt
	$(call install,-e . -r conformance/requirements.txt)

.venv-models/installed: pyproject.toml benchmarks/requirements-onnx.txt
	$(call install,-e '.[onnx]' -r benchmarks/requirements-onnx.txt)
