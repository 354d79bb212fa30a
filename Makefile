PYTHON ?= python3
RUN_ENV := .venv-run
DEV_ENV := .venv
BENCH_ENV := .venv-bench
# Tests train on the CPU; a CUDA build of torch would add gigabytes. Set TORCH to choose another.
TORCH ?= torch==2.13.0

.PHONY: demo dev test lint jetson-check bench model

demo: $(RUN_ENV)/.ready
	$(RUN_ENV)/bin/thermwatch run demo --out out/demo

dev: $(DEV_ENV)/.ready

test: lint
	OMP_NUM_THREADS=1 $(DEV_ENV)/bin/pytest -n auto --dist worksteal -q -m 'not long'

lint: $(DEV_ENV)/.ready
	$(DEV_ENV)/bin/ruff check .
	$(DEV_ENV)/bin/ruff format --check .
	$(DEV_ENV)/bin/lint-imports --no-cache
	$(DEV_ENV)/bin/mypy

# The product on aarch64 with JetPack 6's Python, under QEMU. It needs micromamba, and root unless QEMU is installed.
jetson-check: .build/jetson/.ready
	$(DEV_ENV)/bin/pytest -q -s tests/jetson

.build/jetson/.ready: setup.cfg tests/jetson/stage.sh | $(DEV_ENV)/.ready
	tests/jetson/stage.sh "$(abspath $(@D))" $(DEV_ENV)/bin/uv
	touch $@

# BENCH names the benchmarks (by default all), and DATA the folder of public recordings (see docs/reference/model.md).
bench: $(BENCH_ENV)/.ready
	$(BENCH_ENV)/bin/thermwatch bench $(BENCH) $(if $(DATA),--data "$(DATA)")

$(RUN_ENV)/.ready: setup.cfg
	$(PYTHON) -m venv $(RUN_ENV)
	$(RUN_ENV)/bin/pip install -q -e .
	touch $@

$(DEV_ENV)/.ready: setup.cfg
	$(PYTHON) -m venv $(DEV_ENV)
	$(DEV_ENV)/bin/pip install -q '$(TORCH)' -e '.[train,rtx,mavlink,dev]'
	# Editors and mypy cannot follow pip's import hook, so the checkout is also linked under its installed name.
	mkdir -p .build/types && ln -sfn ../.. .build/types/thermwatch
	echo "$(CURDIR)/.build/types" > "$$(echo $(DEV_ENV)/lib/*/site-packages)/thermwatch-checkout.pth"
	touch $@

# The peers get an environment of their own: they need OpenCV's contrib build, and the torch that torchvision asks for.
$(BENCH_ENV)/.ready: setup.cfg
	$(PYTHON) -m venv $(BENCH_ENV)
	$(BENCH_ENV)/bin/pip install -q -e '.[rtx,mavlink]' cython scikit-image segmentation-models-pytorch setuptools wheel
	$(BENCH_ENV)/bin/pip install -q ultralytics lap onnxslim
	$(BENCH_ENV)/bin/pip uninstall -q -y opencv-python opencv-python-headless opencv-contrib-python-headless
	$(BENCH_ENV)/bin/pip install -q opencv-contrib-python-headless
	$(BENCH_ENV)/bin/pip install -q --no-build-isolation fast-slic
	touch $@

include tools/gpu.mk tools/peers.mk
include tools/model.mk
