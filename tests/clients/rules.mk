.PHONY: check-clients lint-clients client-languages

$(BUILD)/test-clients: $(call objects,tests/clients/clients.c) $(TEST_SUPPORT)
	$(LINK) -o $@ $^ $(TEST_LIBS)

# Debian's npm conflicts with a Node.js from elsewhere, which brings its own.
client-languages:
	@$(INSTALL_PACKAGES) ruby ruby-beaneater php-cli php-pda-pheanstalk
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) nodejs npm

$(BUILD)/clients/node_modules/jackd: tests/clients/package.json | client-languages
	install -D -m 644 $< $(BUILD)/clients/package.json
	npm install --prefix $(BUILD)/clients --ignore-scripts --no-audit --no-fund
	@touch $@

check-clients: $(BUILD)/beanstalkd $(BUILD)/test-clients $(BUILD)/clients/node_modules/jackd ## run Ruby, PHP and Node.js clients against the server
	@BUILD=$(BUILD) $(BUILD)/test-clients

lint-clients: client-languages ## check the syntax of those clients
	ruby -wc tests/clients/beaneater.rb
	php -l tests/clients/pheanstalk.php
	node --check tests/clients/jackd.js
