.PHONY: fuzz test-sanitized test-kills

FUZZ_SECONDS ?= 600
PARSERS ?= trace ring filter config

# $(call sanitized,SUFFIX,SANITIZERS,TARGETS,FLAGS)
sanitized = cmake -B $(BUILD)-$(1) -DITAC_TESTS=ON -DITAC_SANITIZE=$(2) $(4) --log-level=WARNING && \
            cmake --build $(BUILD)-$(1) --parallel $(JOBS) --target $(3)

fuzz: ## Fuzz the parsers under the sanitizers, for FUZZ_SECONDS (600)
	@scripts/install-packages $(TEST_PACKAGES) scripts/packages/extra-fuzz.txt
	$(call sanitized,fuzz,fuzzer-no-link$(comma)address$(comma)undefined,$(PARSERS:=_fuzz),-DCMAKE_C_COMPILER=clang)
	scripts/fuzz $(BUILD)-fuzz $(FUZZ_SECONDS) $(PARSERS)

test-sanitized: ## Run the unit tests under ASan and UBSan, and the ring's under TSan
	@scripts/install-packages $(TEST_PACKAGES)
	$(call sanitized,asan,address$(comma)undefined,unit_tests)
	cd $(BUILD)-asan && ctest --output-on-failure --parallel $(JOBS)
	$(call sanitized,tsan,thread,ring_test)
	setarch --addr-no-randomize $(BUILD)-tsan/tests/ring_test

test-kills: test-build ## Kill a rank, the aggregator or both at 200 random moments
	$(subst env ITAC,env KILL_RUNS=200 ITAC,$(NODE_TEST)) tests/system/random_kills.test.js

comma := ,
