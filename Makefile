# Short names for the usual jobs. The build itself is in CMakeLists.txt.
# Among conda's compilers, the environment's Python; else the system's.
PYTHON ?= $(firstword $(if $(CONDA_BUILD_SYSROOT),,$(wildcard /usr/bin/python3)) python3)
JOBS ?= $(shell nproc)
FUZZERS ?= transforms small_files images
FUZZ_SECONDS ?= 600
TOOLCHAINS ?= build/toolchains

.PHONY: programs deb demo test test-long bench bench-programs lint lint-all fuzz sanitize wheel test-wheel
.PHONY: test-toolchains configure-python configure

programs: configure
	cmake --build build -j $(JOBS) --target warpix_programs

deb: programs
	cpack --config build/CPackConfig.cmake -B build

demo: programs
	$(PYTHON) Testing/Benchmarks/demo.py

# These simulate a device, repeat a job hundreds of times, or compile programs of their own.
LONG_TESTS = '^(Oclgrind|DeviceFaults|UserReportsLongRuns)[.]|^Python[.]test_(packages|adding_a_metric)$$'

test test-long: configure-python
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error $(if $(filter test,$@),-E,-R) $(LONG_TESTS)

.PHONY: test-intel
test-intel: configure-python build/intel-opencl/requirements.txt
	cmake --build build -j $(JOBS)
	Testing/Drivers/intel build

build/intel-opencl/requirements.txt: Testing/Drivers/requirements.txt | configure
	$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --no-deps --requirement $< && cp $< $@

# The kernels' peers, CuPy and PyTorch, are not Debian's, so that script takes the Python on PATH.
bench: bench-programs
	$(PYTHON) Testing/Benchmarks/bench.py $(ARGS)
	$(if $(ARGS),,$(PYTHON) Testing/Benchmarks/presets.py)
	$(if $(ARGS),,$(PYTHON) Testing/Benchmarks/scaling.py)
	$(if $(ARGS),,$(PYTHON) Testing/Benchmarks/memory.py)
	$(if $(ARGS),,build/itk-elastix/bin/python Testing/Benchmarks/accurate.py)
	$(if $(ARGS),,python3 Testing/Benchmarks/kernels.py)

bench-programs: programs build/itk-elastix/requirements.txt
	cmake --build build -j $(JOBS) --target warpix_kernel_times warpix_warm_jobs

sanitize: configure
	cmake --build build -j $(JOBS) --target warpix_sanitized_all
	JOBS=$(JOBS) Testing/sanitize build

wheel:
	@.ci/install-packages build
	$(PYTHON) -m venv build/wheel-tools
	build/wheel-tools/bin/pip install --quiet --requirement Bindings/Python/wheel/requirements.txt
	rm -rf build/wheel
	build/wheel-tools/bin/pip wheel --quiet --no-deps --wheel-dir build/wheel/plain .
	PATH=$(CURDIR)/build/wheel-tools/bin:$$PATH python -B Bindings/Python/wheel/bundle.py build/wheel/plain/*.whl build/wheel

test-wheel:
	Testing/Wheel/run $(PYTHON)

test-toolchains:
	@.ci/install-packages toolchains
	JOBS=$(JOBS) Testing/Toolchains/run $(TOOLCHAINS)

lint lint-all: configure-python
	@.ci/install-packages lint
	JOBS=$(JOBS) .ci/lint $(if $(filter lint-all,$@),--all)

fuzz: configure
	@.ci/install-packages fuzz
	cmake build
	cmake --build build -j $(JOBS) --target $(FUZZERS:%=fuzz_%)
	set -e; for name in $(FUZZERS); do Testing/Fuzz/run build $$name -max_total_time=$(FUZZ_SECONDS); done

configure:
	@.ci/install-packages build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja

# Debian 12 lacks most of these. Without them there is no Python package, and its tests are left out.
build/python/requirements.txt: Testing/requirements.txt Testing/requirements-no-deps.txt | configure
	-$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --requirement $< && \
	  $(@D)/bin/pip install --quiet --no-deps --requirement $(word 2,$^) && cp $< $@

configure-python: build/python/requirements.txt
	@test ! -f $< || cmake -S . -B build -DWARPIX_PYTHON=$(CURDIR)/build/python/bin/python > /dev/null

# The benchmark's peers from PyPI. It leaves itk-elastix out if this does not succeed.
build/itk-elastix/requirements.txt: Testing/Benchmarks/requirements.txt | configure
	-$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --upgrade --requirement $< && cp $< $@
