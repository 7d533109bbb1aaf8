.PHONY: check-dashboard run-dashboard-tests lint-js format-js screenshot chromium

# Beside the tests, where Node.js and the type checker look for them.
NODE_MODULES := tests/dashboard/node_modules
JS_FILES = $(wildcard src/http/assets/*.js src/http/assets/views/*.js tests/dashboard/*.js)
PRETTIER = $(NODE_MODULES)/.bin/prettier --print-width 100 --log-level warn \
           $(JS_FILES) $(wildcard src/http/assets/*.css)
# How many test files run at once. They spend most of their time waiting.
BROWSERS ?= 2
WITH_BROWSER = BUILD=$(BUILD) CHROMIUM=$(or $(CHROMIUM),$(shell command -v chromium))
RUN_JS_TESTS = $(WITH_BROWSER) FIREFOX=$(or $(FIREFOX),$(shell command -v firefox-esr)) \
               NGINX=$(shell PATH=$$PATH:/usr/sbin command -v nginx) \
               node --test --test-concurrency=$(BROWSERS)
# Those that drive a page in Chromium, and so can run behind a proxy too.
PAGE_TESTS = $(shell grep -l pageTest tests/dashboard/*.test.js)

$(NODE_MODULES)/.installed: tests/dashboard/package.json tests/dashboard/package-lock.json
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) nodejs npm
	npm ci --prefix $(<D) --ignore-scripts --no-audit --no-fund
	@touch $@

chromium:
	@$(INSTALL_PACKAGES) chromium

check-dashboard: $(BUILD)/beanstalkd $(BUILD)/disk-faults.so $(NODE_MODULES)/.installed chromium ## test the dashboard in Chromium, also behind nginx, and in Firefox
	@$(INSTALL_PACKAGES) firefox-esr nginx-light openssl
	@$(MAKE) --no-print-directory run-dashboard-tests

# A make of its own, which finds the programs that have just been installed.
run-dashboard-tests:
	@$(RUN_JS_TESTS) tests/dashboard/*.test.js
	@VIA=nginx $(RUN_JS_TESTS) $(PAGE_TESTS)

lint-js: $(NODE_MODULES)/.installed ## lint and type-check the JavaScript
	$(NODE_MODULES)/.bin/eslint --config tests/dashboard/eslint.config.js $(JS_FILES)
	$(NODE_MODULES)/.bin/tsc --project tests/dashboard
	$(PRETTIER) --check
	cmp $(NODE_MODULES)/uplot/dist/uPlot.iife.min.js src/http/assets/vendor/uPlot.iife.min.js
	cmp $(NODE_MODULES)/uplot/dist/uPlot.min.css src/http/assets/vendor/uPlot.min.css

format-js: $(NODE_MODULES)/.installed ## reformat the JavaScript and the style sheets
	$(PRETTIER) --write

screenshot: $(BUILD)/beanstalkd $(NODE_MODULES)/.installed chromium ## picture every view of the dashboard, into build/screenshots
	@$(WITH_BROWSER) node tests/dashboard/screenshot.js $(BUILD)/screenshots
