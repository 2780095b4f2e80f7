# make          build/pail, build/libpail.so and the Python package in build/python
# make install  the command and the C library, under PREFIX
# make wheel    a Python wheel with its libraries, in dist
# make demo     a join with and without buckets
# make test     the C tests under ASan and UBSan, then pytest
# make test-slow  the tests that need servers, a browser or a package build
# make lint     clang-format, clang-tidy, ruff and mypy
# make tsan     the C tests under ThreadSanitizer (slow)
# make fuzz     each libFuzzer target for FUZZ_SECONDS (slow)
# make bench    the benchmarks; BENCH_ARGS are passed on
# Each installs what it lacks, and says so.

JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
PREFIX ?= /usr/local
VENV ?= build/venv

C_FILES = $(shell find $(wildcard src cli include python/src tests bench examples) -name '*.[ch]')
PYTHON_FILES = $(shell find $(wildcard bench python tools examples) -name '*.py')
CHECKED = -DCMAKE_BUILD_TYPE=Debug -DPAIL_WERROR=ON
SANITIZED = $(CHECKED) -DPAIL_TESTS=ON -DPAIL_SANITIZE=address,undefined

# $(call build,DIRECTORY,CMAKE OPTIONS,TARGETS)
build = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2) >/dev/null && \
	cmake --build build/$(1) -j $(JOBS) --target $(3)
run_c_tests = ctest --test-dir build/$(1) -j $(JOBS) --output-on-failure --no-tests=error

.PHONY: all install wheel demo test test-c test-python test-slow lint tsan fuzz bench clean
# Each step uses every core already, and apt cannot run twice at once.
.NOTPARALLEL:

all:
	@tools/install-missing build
	@$(call build,release,-DCMAKE_RUNTIME_OUTPUT_DIRECTORY='$(CURDIR)/build' \
		-DCMAKE_LIBRARY_OUTPUT_DIRECTORY='$(CURDIR)/build',all)

# An earlier `sudo make install` leaves a manifest that only root can write.
# The loader finds a new library in the system's directories only after ldconfig.
install: all
	@rm -f build/release/install_manifest.txt
	cmake --install build/release --prefix '$(PREFIX)'
	$(if $(filter /usr /usr/local,$(abspath $(DESTDIR)$(PREFIX))),-/sbin/ldconfig)

wheel:
	@tools/install-missing build
	tools/build-wheel

demo: all
	build/pail demo

# Java comes first too, so that sudo does not wait for a password halfway through.
test: NEEDED_LATER = java
test: test-c test-python

test-c:
	@tools/install-missing build test $(NEEDED_LATER)
	@$(call build,sanitized,$(SANITIZED),all)
	$(call run_c_tests,sanitized)

test-python: all $(VENV)/test.installed
	@tools/install-missing java
	$(VENV)/bin/python -m pytest

test-slow: all $(VENV)/test.installed
	@tools/install-missing java maven
	$(VENV)/bin/python -m pytest tests/slow

lint: $(VENV)/lint.installed $(VENV)/test.installed
	@tools/install-missing build test lint
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(if $(PYTHON_FILES),$(VENV)/bin/mypy --ignore-missing-imports --disallow-untyped-defs $(PYTHON_FILES))
	@$(call build,lint,$(CHECKED) -DPAIL_TESTS=ON -DPAIL_FUZZ=ON,generated/grammar.h)
	@echo clang-tidy && echo $(filter %.c,$(C_FILES)) | \
		xargs -n 4 -P $(JOBS) clang-tidy -p build/lint --quiet

tsan:
	@tools/install-missing build test
	@$(call build,threads,$(CHECKED) -DPAIL_TESTS=ON -DPAIL_SANITIZE=thread,all)
	$(call run_c_tests,threads)

FUZZERS = $(basename $(notdir $(wildcard tests/fuzz/fuzz_*.c)))
fuzz:
	@tools/install-missing build test fuzz
	@$(call build,fuzzers,$(SANITIZED) -DPAIL_FUZZ=ON -DCMAKE_C_COMPILER=clang,$(FUZZERS))
	cd build/fuzzers && for name in $(FUZZERS); do \
		mkdir -p $$name.corpus && ./$$name -max_total_time=$(FUZZ_SECONDS) $$name.corpus || exit 1; \
	done

bench: all $(VENV)/bench.installed
	@tools/install-missing java
	$(VENV)/bin/python bench/run.py $(BENCH_ARGS)

$(VENV)/%.installed: requirements/%.txt
	@tools/install-missing build test
	@echo "Installing $< into $(VENV)"
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

clean:
	rm -rf build
