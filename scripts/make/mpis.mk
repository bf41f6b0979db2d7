.PHONY: test-mpis
test-mpis: test-build ## Run the known-answer tests on conda-forge's MPIs (needs micromamba)
	scripts/fetch-mpis $(BUILD)/mpis
	$(AS_ROOT) env ITAC_TEST_BUILD=$(BUILD) ITAC_TEST_MPIS="$$(echo $(abspath $(BUILD))/mpis/use/*)" \
	    node --test --test-reporter=spec tests/mpis/*.test.js \
	    $(patsubst %,tests/system/%.test.js,abi languages loading semantics)
