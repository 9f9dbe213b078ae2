PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test conformance models

run: .venv/app.installed
	$(BIN)/tilescope serve $(ARGS)

test: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(ARGS)

conformance: .venv-conformance/installed
	.venv-conformance/bin/python -m conformance $(ARGS)

models: .venv-models/installed
	.venv-models/bin/python benchmarks/onnx_models.py $(ARGS)

# $(call install,ENVIRONMENT,WHAT)
install = $(PYTHON) -m venv $(1) && $(1)/bin/pip install --quiet --disable-pip-version-check $(2) && touch $@

.venv/app.installed: pyproject.toml
	$(call install,.venv,-r requirements.txt)

.venv/dev.installed: pyproject.toml
	$(call install,.venv,-e '.[dev]')

.venv-conformance/installed: pyproject.toml conformance/requirements.txt
	$(call install,.venv-conformance,-e . -r conformance/requirements.txt)

.venv-models/installed: pyproject.toml benchmarks/requirements-onnx.txt
	$(call install,.venv-models,-e . -r benchmarks/requirements-onnx.txt)
