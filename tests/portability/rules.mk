# The same sources, built and tested in other ways. doc/platforms.md says what each one shows.
.PHONY: check-posix check-musl check-32-bit cross

# Stand-ins for the two things that the POSIX side takes from the BSDs.
ifneq ($(findstring linux,$(TARGET)),)
$(BUILD)/obj/src/system/posix/%.o: EXTRA_FLAGS += -Itests/portability/bsd
endif
$(BUILD)/lint/src/system/posix/%.ok: INCLUDES += -Itests/portability/bsd

$(BUILD)/test-e2e: | $(BUILD)/lacking.so
$(BUILD)/lacking.so: tests/portability/lacking.c

MAKE_LIBRARIES := tests/portability/make-libraries
OTHER_CFLAGS := -O1 -g -Werror
libraries_of = $(abspath $(BUILD)/$(1)/libraries)
# $(call build_with,NAME): arguments for a make that sees only the libraries of that build.
build_with = --no-print-directory BUILD=$(BUILD)/$(1) LIBRARIES=$(call libraries_of,$(1)) \
             PKG_CONFIG='env PKG_CONFIG_LIBDIR=$(call libraries_of,$(1))/lib/pkgconfig pkg-config $(2)'

check-posix: ## `make check` with the POSIX side of src/system, on libev's poll backend
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/posix SYSTEM=posix CFLAGS='$(OTHER_CFLAGS)' check

$(BUILD)/musl/libraries/.made: $(MAKE_LIBRARIES)
	@$(INSTALL_PACKAGES) $(PACKAGES) musl-tools dpkg-dev autoconf automake libtool
	$(MAKE_LIBRARIES) musl $(@D)
	@touch $@

check-musl: $(BUILD)/musl/libraries/.made ## `make check` with musl, Alpine's C library
	@$(MAKE) $(call build_with,musl,--static) CC=musl-gcc CFLAGS='$(OTHER_CFLAGS)' check

$(BUILD)/32-bit/libraries/.made: $(MAKE_LIBRARIES)
	@$(INSTALL_PACKAGES) $(PACKAGES) gcc-multilib
	$(MAKE_LIBRARIES) i386 $(@D) check $(filter-out libc6-dev,$(filter lib%,$(PACKAGES)))
	@touch $@

check-32-bit: $(BUILD)/32-bit/libraries/.made ## `make check` as a 32-bit build, on x86-64
	@$(MAKE) $(call build_with,32-bit) CC='$(CC) -m32' CFLAGS='$(OTHER_CFLAGS)' \
	    LDFLAGS=-Wl,--disable-new-dtags,-rpath,$(call libraries_of,32-bit)/lib check

ZIG ?= $(abspath $(BUILD)/zig/bin/zig)
CROSS_TARGETS := aarch64-macos.11.0 x86_64-freebsd.14.0

$(abspath $(BUILD)/zig/bin/zig):
	@command -v micromamba >/dev/null || \
	    { echo "This needs zig: put micromamba on PATH to have it fetched, or set ZIG=PATH" >&2; exit 1; }
	micromamba create -y -q -p $(abspath $(BUILD)/zig) -c conda-forge 'zig=0.15'

cross: $(CROSS_TARGETS:%=cross-%) ## compile and link for macOS and FreeBSD, with zig

cross-packages:
	@$(INSTALL_PACKAGES) $(PACKAGES)

.PHONY: cross-packages $(CROSS_TARGETS:%=cross-%)
$(CROSS_TARGETS:%=cross-%): cross-%: $(ZIG) cross-packages
	@CC='$(ZIG) cc -target $*' AR='$(ZIG) ar' $(MAKE_LIBRARIES) stand-in $(BUILD)/$*/libraries
	@$(MAKE) $(call build_with,$*) CC='$(ZIG) cc -target $*' CFLAGS='$(OTHER_CFLAGS)' all
