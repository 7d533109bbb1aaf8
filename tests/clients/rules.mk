.PHONY: check-clients lint-clients client-packages

CLIENT_MODULES := tests/clients/node_modules/.installed

$(BUILD)/test-clients: $(call objects,$(wildcard tests/clients/*.c)) $(TEST_SUPPORT) \
                       | $(BUILD)/disk-faults.so
	$(LINK) -o $@ $^ $(TEST_LIBS)

# Debian's npm conflicts with a Node.js from elsewhere, which brings its own.
client-packages:
	@$(INSTALL_PACKAGES) ruby ruby-beaneater php-cli php-pda-pheanstalk php-laravel-framework \
	    php-symfony-beanstalkd-messenger php-symfony-console php-symfony-framework-bundle
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) nodejs npm

$(CLIENT_MODULES): tests/clients/package.json tests/clients/package-lock.json | client-packages
	npm ci --prefix $(<D) --ignore-scripts --no-audit --no-fund
	@touch $@

check-clients: $(PROGRAMS) $(BUILD)/test-clients $(CLIENT_MODULES) ## run client libraries, Laravel and Symfony against the server
	@BUILD=$(BUILD) TEST_JOBS=$(TEST_JOBS) $(BUILD)/test-clients

# The dashboard's tests have the tools for JavaScript. One at a time, since apt has one lock.
JS_TOOLS := tests/dashboard/node_modules

lint-clients: $(CLIENT_MODULES) ## lint the Ruby, PHP and JavaScript of those tests
	@$(MAKE) --no-print-directory $(JS_TOOLS)/.installed
	@$(INSTALL_PACKAGES) rubocop php-codesniffer
	rubocop --config tests/clients/rubocop.yml --cache false --format quiet tests/clients/*.rb
	phpcs --standard=PSR12 --exclude=PSR1.Files.SideEffects,PSR1.Classes.ClassDeclaration \
	    --extensions=php --ignore=node_modules tests/clients
	$(JS_TOOLS)/.bin/eslint --config tests/dashboard/eslint.config.js tests/clients/*.js
	$(JS_TOOLS)/.bin/tsc --allowJs --checkJs --noEmit --strict --skipLibCheck --module nodenext \
	    --typeRoots tests/clients/node_modules/@types tests/clients/*.js
	$(JS_TOOLS)/.bin/prettier --print-width 100 --log-level warn --check tests/clients/*.js
