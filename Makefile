# A thin layer over CMake. `make help` lists the targets; scripts/make/ adds more.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)

# Private clusters are made of namespaces, which takes root.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo env "PATH=$$PATH")
NODE_TEST = $(AS_ROOT) env ITAC_TEST_BUILD=$(BUILD) node --test --test-reporter=spec
BUILD_PACKAGES := $(wildcard scripts/packages/build*.txt)
TEST_PACKAGES := $(filter-out %/lint.txt $(wildcard scripts/packages/extra-*.txt), \
                              $(wildcard scripts/packages/*.txt))

# The test cluster's user must be able to read what is built.
define build_with
umask 022 && cmake -B $(BUILD) -DCMAKE_INSTALL_PREFIX="$(PREFIX)" $(1) $(CMAKE_FLAGS) \
    $(if $(wildcard $(BUILD)/CMakeCache.txt),,$$(command -v ninja >/dev/null && echo -GNinja)) \
    --log-level=WARNING && cmake --build $(BUILD) --parallel $(JOBS)
endef

.PHONY: all install demo test-build test lint format help clean
.NOTPARALLEL:

all: ## Build into build/stage, a complete installed tree
	@$(call build_with)

install: all ## Install under PREFIX (/usr/local)
	umask 022 && cmake --install $(BUILD)

demo: ## Install what is missing, build, and trace an example on a throw-away cluster
	@scripts/install-packages $(BUILD_PACKAGES) scripts/packages/cluster.txt
	@$(call build_with)
	@scripts/demo $(BUILD)

test-build:
	@scripts/install-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -s node_modules
	@$(call build_with,-DITAC_TESTS=ON)

test: test-build ## Install what is missing, build, and run all tests
	cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
	$(NODE_TEST) --test-concurrency=2 $(wildcard tests/system/*.test.js tests/browser/*.test.js)

lint: test-build ## Check format, C, shell and JavaScript
	@scripts/install-packages scripts/packages/lint.txt
	BUILD=$(BUILD) scripts/lint

format: ## Format the C sources
	git ls-files '*.c' '*.h' '*.cpp' | xargs clang-format -i

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	touch $@

clean: ## Remove all that was built
	rm -rf $(BUILD) dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include $(wildcard scripts/make/*.mk)
