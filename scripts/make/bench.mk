# `make bench BENCH=loops PARTS="null halo"` runs part of one file of tests/bench.
BENCH ?= $(patsubst tests/bench/%.bench.js,%,$(sort $(wildcard tests/bench/*.bench.js)))

.PHONY: bench
bench: test-build ## Measure speed, size and memory against EZTrace and other peers
	@scripts/install-packages scripts/packages/extra-bench.txt scripts/packages/extra-sampling.txt
	@status=0; for name in $(BENCH); do \
	    printf '\n== %s\n' "$$name"; \
	    $(AS_ROOT) env ITAC_TEST_BUILD=$(BUILD) $(if $(ROUNDS),ROUNDS=$(ROUNDS)) \
	        node tests/bench/$$name.bench.js $(PARTS) || status=1; \
	done; exit $$status
