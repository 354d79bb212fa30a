PYTHON ?= python3
RUN_ENV := .venv-run
DEV_ENV := .venv
# Tests train on the CPU; a CUDA build of torch would add gigabytes. Set TORCH to choose another.
TORCH ?= torch==2.13.0

.PHONY: demo test lint

demo: $(RUN_ENV)/.ready
	$(RUN_ENV)/bin/thermwatch run demo --out out/demo

test: lint
	$(DEV_ENV)/bin/pytest -n auto -q

lint: $(DEV_ENV)/.ready
	$(DEV_ENV)/bin/ruff check .
	$(DEV_ENV)/bin/ruff format --check .
	$(DEV_ENV)/bin/lint-imports --no-cache
	mkdir -p .build/types && ln -sfn ../.. .build/types/thermwatch
	$(DEV_ENV)/bin/mypy

$(RUN_ENV)/.ready: setup.cfg
	$(PYTHON) -m venv $(RUN_ENV)
	$(RUN_ENV)/bin/pip install -q -e .
	touch $@

$(DEV_ENV)/.ready: setup.cfg
	$(PYTHON) -m venv $(DEV_ENV)
	$(DEV_ENV)/bin/pip install -q '$(TORCH)' -e '.[train,rtx,mavlink,dev]'
	touch $@

include tools/gpu.mk
