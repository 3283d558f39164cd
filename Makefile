# Short names for the usual jobs. The build itself is in CMakeLists.txt.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
JOBS ?= $(shell nproc)
FUZZERS ?= transforms small_files images
FUZZ_SECONDS ?= 600

.PHONY: programs deb demo test bench bench-programs lint fuzz configure

programs: configure
	cmake --build build -j $(JOBS) --target warpix_programs

deb: programs
	cpack --config build/CPackConfig.cmake -B build

demo: programs
	$(PYTHON) Testing/Benchmarks/demo.py

test: configure build/simpleitk/requirements.txt
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error

# The kernels' peers, CuPy and PyTorch, are not Debian's, so that script takes the Python on PATH.
bench: bench-programs
	$(PYTHON) Testing/Benchmarks/bench.py $(ARGS)
	$(if $(ARGS),,$(PYTHON) Testing/Benchmarks/scaling.py)
	$(if $(ARGS),,$(PYTHON) Testing/Benchmarks/memory.py)
	$(if $(ARGS),,python3 Testing/Benchmarks/kernels.py)

bench-programs: programs build/itk-elastix/requirements.txt
	cmake --build build -j $(JOBS) --target warpix_kernel_times warpix_warm_jobs

lint: configure
	@.ci/install-packages lint
	JOBS=$(JOBS) .ci/lint

fuzz: configure
	@.ci/install-packages fuzz
	cmake build
	cmake --build build -j $(JOBS) --target $(FUZZERS:%=fuzz_%)
	set -e; for name in $(FUZZERS); do Testing/Fuzz/run build $$name -max_total_time=$(FUZZ_SECONDS); done

configure:
	@.ci/install-packages build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja

# Debian 12 has no SimpleITK. Without it, the tests that it judges are skipped.
build/simpleitk/requirements.txt: Testing/Interop/requirements.txt | configure
	-$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --requirement $< && cp $< $@

# The stronger peer of the benchmark, which leaves it out if this does not succeed.
build/itk-elastix/requirements.txt: Testing/Benchmarks/requirements.txt | configure
	-$(PYTHON) -m venv $(@D) && $(@D)/bin/pip install --quiet --upgrade --requirement $< && cp $< $@
