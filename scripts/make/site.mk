.PHONY: rpm deb docs test-packages

rpm: ## Build RPMs into dist/
	CMAKE_FLAGS="$(CMAKE_FLAGS)" scripts/build-packages rpm

deb: ## Build Debian packages into dist/
	CMAKE_FLAGS="$(CMAKE_FLAGS)" scripts/build-packages deb

docs: all ## Bring the table in docs/settings.md up to date
	sed -i '/^| Setting | Default |/,$$d' docs/settings.md
	$(BUILD)/stage/bin/itac config reference >>docs/settings.md

test-packages: test-build ## Build the packages, install them in a fresh Debian root, and trace a job
	@scripts/install-packages scripts/packages/extra-packaging.txt
	$(MAKE) --no-print-directory rpm deb
	$(NODE_TEST) $(wildcard tests/packages/*.test.js)
