# Checks on a real GPU. See docs/engines.md.
GPU_RESULT ?= out/gpu-check.json
GPU_WHEELS := .gpu-wheels
GPU_WORK := $(abspath .build/gpu)
# For gpu-wheels: a Python of the GPU machine's version, and a CUDA no newer than its driver.
GPU_PYTHON ?= python3.12
GPU_CUDA ?= 13.0
PYCUDA := 2026.1

.PHONY: gpu-check gpu-wheels

# Needs no network and installs nothing: the checkout and any wheels are put on the path from a temporary folder.
gpu-check:
	@site=$$(mktemp -d) && trap 'rm -rf "$$site"' EXIT && ln -s "$(CURDIR)" "$$site/thermwatch" && \
	for wheel in $(wildcard $(GPU_WHEELS)/*.whl); do $(PYTHON) -m zipfile -e "$$wheel" "$$site" || exit; done && \
	PYTHONPATH="$$site$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) -m tests.gpu_check "$(GPU_RESULT)"

# For an offline GPU machine without PyCUDA. Run it on one with a network, micromamba and g++; it needs no GPU.
gpu-wheels:
	rm -rf "$(GPU_WORK)" $(GPU_WHEELS)
	micromamba create -q -y -p "$(GPU_WORK)/cuda" -c conda-forge cuda-version=$(GPU_CUDA) cuda-driver-dev cuda-profiler-api
	$(GPU_PYTHON) -m venv "$(GPU_WORK)/venv"
	"$(GPU_WORK)/venv/bin/pip" install -q setuptools wheel numpy
	cd "$(GPU_WORK)" && venv/bin/pip download -q --no-deps --no-build-isolation --no-binary pycuda pycuda==$(PYCUDA)
	cd "$(GPU_WORK)" && tar xf pycuda-$(PYCUDA).tar.gz && cd pycuda-$(PYCUDA) && cuda=$$(echo ../cuda/targets/*-linux) && \
	../venv/bin/python configure.py --cuda-root=$$cuda --cudadrv-lib-dir=$$cuda/lib/stubs --no-cuda-enable-curand \
		--cxxflags=-O1,-g0 --ldflags=-s && \
	../venv/bin/pip wheel -q --no-deps --no-build-isolation -w "$(abspath $(GPU_WHEELS))" .
	"$(GPU_WORK)/venv/bin/pip" download -q --no-deps --only-binary :all: -d $(GPU_WHEELS) \
		mako msgspec platformdirs pyserial pytools siphash24
	rm -rf "$(GPU_WORK)"

# TensorRT's own bindings, without its libraries, so that the tests can check every name we use against each version.
TENSORRT_BINDINGS := cu12-bindings==10.3.0 cu13-bindings==10.16.1.11 cu13-bindings==11.4.0.106

test: .build/tensorrt-bindings/.ready

.build/tensorrt-bindings/.ready: tools/gpu.mk | $(DEV_ENV)/.ready
	rm -rf $(@D) && mkdir -p $(@D)
	for package in $(TENSORRT_BINDINGS); do $(DEV_ENV)/bin/pip install -q --no-deps --target $(@D)/$${package#*==} \
		"tensorrt-$$package; sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.13'" || exit; done
	touch $@
