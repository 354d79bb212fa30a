# Checks on a real GPU. See docs/reference/engines.md.
GPU_RESULT ?= out/gpu-check.json
GPU_WHEELS := .gpu-wheels
GPU_WORK := $(abspath .build/gpu)
# For gpu-wheels: a Python of the GPU machine's version.
GPU_PYTHON ?= python3.12
PYCUDA := 2026.1

.PHONY: gpu-check gpu-wheels

# Needs no network and installs nothing: the checkout and any wheels are put on the path from a temporary folder.
gpu-check:
	@site=$$(mktemp -d) && trap 'rm -rf "$$site"' EXIT && ln -s "$(CURDIR)" "$$site/thermwatch" && \
	for wheel in $(wildcard $(GPU_WHEELS)/*.whl); do $(PYTHON) -m zipfile -e "$$wheel" "$$site" || exit; done && \
	PYTHONPATH="$$site$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) -m tests.gpu_check "$(GPU_RESULT)"

# $(call pycuda-wheel,ENVIRONMENT,DRIVER LIBRARY,OPTIMISATION,FOLDER) needs g++ but no GPU or CUDA toolkit: the headers come
# from the environment's nvidia-cuda-runtime, and the driver is linked by name alone.
define pycuda-wheel
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && cd "$$work" && bin="$(abspath $1)/bin" && \
	"$$bin/pip" download -q --no-deps --no-build-isolation --no-binary pycuda pycuda==$(PYCUDA) && \
	tar xf pycuda-$(PYCUDA).tar.gz --strip-components=1 && \
	echo 'void cuInit(void) {}' | gcc -shared -xc - -Wl,-soname,$2 -o libdriver.so && \
	"$$bin/python" configure.py --cuda-root="$$(echo "$$bin"/../lib/*/site-packages/nvidia/cu13)" --no-cuda-enable-curand \
		--cudadrv-lib-dir=. --cudadrv-libname=driver --cxxflags=$3,-g0,-w --ldflags=-s >/dev/null && \
	"$$bin/pip" wheel -q --no-deps --no-build-isolation -w "$(abspath $4)" .
endef

# For an offline GPU machine with a CUDA 13 driver and no PyCUDA. Run it on one with a network.
gpu-wheels:
	rm -rf "$(GPU_WORK)" $(GPU_WHEELS)
	$(GPU_PYTHON) -m venv "$(GPU_WORK)"
	"$(GPU_WORK)/bin/pip" install -q setuptools wheel numpy 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-profiler-api==13.0.*'
	$(call pycuda-wheel,$(GPU_WORK),libcuda.so.1,-O1,$(GPU_WHEELS))
	"$(GPU_WORK)/bin/pip" download -q --no-deps --only-binary :all: -d $(GPU_WHEELS) \
		cuda-bindings cuda-pathfinder cuda-slic mako msgspec platformdirs 'pymediainfo<8' pyserial pytools siphash24
	rm -rf "$(GPU_WORK)"

# The tests' PyCUDA is the real one, linked to the stand-in driver of tests/support.
test: .build/pycuda/.ready
.build/pycuda/.ready: | $(DEV_ENV)/.ready
	rm -rf $(@D)
	$(call pycuda-wheel,$(DEV_ENV),libcuda-standin.so,-O0,$(@D))
	$(DEV_ENV)/bin/pip install -q --target $(@D) $(@D)/pycuda-*.whl
	touch $@

# TensorRT's own bindings, without its libraries, so that the tests can check every name we use against each version.
TENSORRT_BINDINGS := cu12-bindings==10.3.0 cu13-bindings==10.16.1.11 cu13-bindings==11.4.0.106

test: .build/tensorrt-bindings/.ready

.build/tensorrt-bindings/.ready: tools/gpu.mk | $(DEV_ENV)/.ready
	rm -rf $(@D) && mkdir -p $(@D)
	for package in $(TENSORRT_BINDINGS); do $(DEV_ENV)/bin/pip install -q --no-deps --target $(@D)/$${package#*==} \
		"tensorrt-$$package; sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.13'" || exit; done
	touch $@
