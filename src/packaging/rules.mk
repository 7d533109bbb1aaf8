.PHONY: dist deb

TARBALL := $(BUILD)/beanstalkd-$(VERSION).tar.gz
DEB = $(BUILD)/beanstalkd_$(VERSION)_$(shell dpkg --print-architecture).deb
DEB_MAINTAINER ?= Local build <root@localhost>

# The service is of Type=notify, which needs libsystemd.
ifeq ($(call have,libsystemd),yes)
DATA_FILES += $(BUILD)/beanstalkd.service:lib/systemd/system \
              src/packaging/beanstalkd.socket:lib/systemd/system \
              src/packaging/beanstalkd.conf:lib/sysusers.d
install: $(BUILD)/beanstalkd.service
endif

$(BUILD)/beanstalkd.service: src/packaging/beanstalkd.service.in FORCE
	@mkdir -p $(@D)
	@rm -f $@
	sed 's|@PREFIX@|$(PREFIX)|' $< >$@

dist: ## pack the last commit into build/beanstalkd-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=beanstalkd-$(VERSION)/ -o $(TARBALL) HEAD

# Installs every optional library first, so that the package has all the optional parts.
deb: ## make a Debian package in build/
	@$(INSTALL_PACKAGES) $(PACKAGES) dpkg-dev
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install WITHOUT= PREFIX=/usr DESTDIR=$(BUILD)/deb
	src/packaging/deb/build $(BUILD)/deb $(VERSION) '$(DEB_MAINTAINER)' $(DEB)
