# `make help` lists the targets. A directory with rules of its own keeps them in its rules.mk.

VERSION := 2.1.0
PREFIX ?= /usr/local
BUILD ?= build
# Such as x86_64-linux-gnu or arm64-apple-darwin23.
TARGET := $(shell $(CC) -dumpmachine 2>/dev/null)
IS_MAC := $(findstring darwin,$(TARGET))$(findstring macos,$(TARGET))
# Which side of src/system is linked.
SYSTEM ?= $(if $(findstring linux,$(TARGET)),linux,posix)
CFLAGS ?= -O2 -g -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 \
          $(if $(findstring linux,$(TARGET)),-flto=auto -fstack-clash-protection,-flto)
LDFLAGS ?= $(if $(IS_MAC),,-Wl,-z,relro,-z,now)
# Where libraries are that the compiler does not find by itself.
ifeq ($(origin LIBRARIES),undefined)
LIBRARIES := $(if $(IS_MAC),$(shell brew --prefix 2>/dev/null))
LIBRARIES += $(if $(findstring bsd,$(TARGET)),/usr/local)
endif
# Homebrew keeps libpq where pkg-config does not look.
PKG_CONFIG ?= $(if $(IS_MAC),env PKG_CONFIG_PATH="$$PKG_CONFIG_PATH:$(strip $(LIBRARIES))/opt/libpq/lib/pkgconfig") \
              pkg-config
INSTALL_PACKAGES := src/packaging/install-packages

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all deps run check check-sanitized lint format install uninstall clean help FORCE

# What `make deps` installs, by Debian's names. install-packages knows those of other systems.
PACKAGES := gcc libc6-dev linux-libc-dev pkg-config libev-dev libxxhash-dev check jq \
            libjansson-dev libedit-dev libmicrohttpd-dev libgnutls28-dev libpq-dev libsystemd-dev

deps: ## install the missing build dependencies
	@$(INSTALL_PACKAGES) $(PACKAGES)

# Libraries are looked for while this file is read, so goals that follow `deps` need a fresh make.
AFTER_DEPS := $(if $(filter deps,$(MAKECMDGOALS)),$(filter-out deps,$(MAKECMDGOALS)))
ifneq ($(AFTER_DEPS),)

.PHONY: after-deps
$(AFTER_DEPS): after-deps ; @:
after-deps: deps
	@$(MAKE) --no-print-directory $(AFTER_DEPS)

else

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wundef -Wwrite-strings \
            -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter
# libev's watchers alias one another by design.
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -fno-strict-aliasing
INCLUDES = -Iinclude -include system/libc.h $(LIBRARIES:%=-isystem %/include) \
           -DBUILD_VERSION='"$(VERSION)"'
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(LANGUAGE) $(CFLAGS) $(LIBRARIES:%=-L%/lib) $(LDFLAGS)
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
sources = $(filter-out $(LEFT_OUT),$(sort $(wildcard $(addsuffix /*.c,$(1)))))
# Whether pkg-config knows a library that WITHOUT= does not name.
have = $(if $(filter $(1),$(WITHOUT)),,$(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo yes))
# $(call need,HEADER,PACKAGE): a recipe line that names the package if the header is missing.
need = @$(COMPILE) -E -include $(1) -xc /dev/null >/dev/null 2>&1 || \
       { echo "$(1) is missing: run 'make deps', or install by hand: $(2)" >&2; exit 1; }

# What a rules.mk under src/ may add to.
PROGRAMS := $(BUILD)/beanstalkd
DAEMON_LIBS := -lev
# The optional parts that are built in, and the sources that are not.
FEATURES :=
LEFT_OUT :=
# Files to install, each as SOURCE:DIRECTORY with the directory under PREFIX.
DATA_FILES := man/beanstalkd.1:share/man/man1
RUN_FLAGS :=
BASE_SOURCES := $(call sources,src/base src/system src/system/$(SYSTEM))
include $(sort $(wildcard src/*/rules.mk))

CORE_SOURCES := $(BASE_SOURCES) $(call sources,src/engine src/protocol)
DAEMON_SOURCES := $(CORE_SOURCES) \
                  $(call sources,src/record src/wal src/store src/net src/http src/daemon)
INCLUDES += -DBUILD_FEATURES='"$(strip $(FEATURES))"'

all: $(PROGRAMS) ## build everything into build/
	@echo "Built $(PROGRAMS); optional parts: $(or $(strip $(FEATURES)),none)"

$(BUILD)/beanstalkd: $(call objects,$(DAEMON_SOURCES))
	$(LINK) -o $@ $^ $(DAEMON_LIBS) $(LDLIBS)

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) $(EXTRA_FLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LDFLAGS) $(SYSTEM)
$(BUILD)/flags: FORCE
	$(call need,stdio.h,gcc and libc6-dev)
	$(call need,ev.h,libev-dev)
	$(call need,xxhash.h,libxxhash-dev)
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

run: all ## build and start the server; ARGS= adds flags
	$(BUILD)/beanstalkd $(RUN_FLAGS) $(ARGS)

# What a rules.mk under tests/ may add to: the Check programs that `make check` runs.
TEST_PROGRAMS :=
TEST_JOBS ?= 4
TEST_SUPPORT := $(call objects,$(call sources,tests/support))
TEST_LIBS = $(shell $(PKG_CONFIG) --libs check)
TEST_FLAGS = -Itests -DBUILD_SYSTEM='"$(SYSTEM)"'
$(BUILD)/obj/tests/%.o: EXTRA_FLAGS += -Itests
$(BUILD)/obj/tests/support/needs.o: EXTRA_FLAGS += $(TEST_FLAGS)
# Optimising tests takes longer than running them. The benchmark is another matter.
$(call objects,$(filter-out tests/bench/%,$(wildcard tests/*/*.c tests/*/*/*.c))): EXTRA_FLAGS += -Og -fno-lto
$(TEST_SUPPORT): | have-check
.PHONY: have-check
have-check:
	$(call need,check.h,check)
include tests/support/rules.mk
include $(filter-out tests/support/%,$(sort $(wildcard tests/*/rules.mk)))

SUITES_LEFT_OUT = $(filter $(LEFT_OUT),$(wildcard tests/*/*.c))

check: have-check $(PROGRAMS) $(TEST_PROGRAMS) ## run the unit and end-to-end tests
	@set -e; for program in $(TEST_PROGRAMS); do BUILD=$(BUILD) TEST_JOBS=$(TEST_JOBS) $$program; done
	@$(if $(SUITES_LEFT_OUT),echo "SKIPPED: this build cannot run $(SUITES_LEFT_OUT)")

check-sanitized: ## the same under AddressSanitizer and UBSan
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' check

C_FILES = $(shell find include src tests -name '*.[ch]' -not -path '*/node_modules/*')
LINT_STAMPS = $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))

lint: $(LINT_STAMPS) ## check the format, the code and the man pages
	@clang-format --dry-run --Werror $(C_FILES)
	mandoc -Tlint -Wwarning man/*.[0-9]
	shellcheck $(shell grep -rIlE '^#!.*(/| )(ba)?sh$$' --exclude-dir=node_modules src tests)

$(BUILD)/lint/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@echo "  LINT $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(INCLUDES) $(TEST_FLAGS) -Werror -O2 -c -o /dev/null $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(INCLUDES) $(TEST_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

format: ## reformat the C sources
	@clang-format -i $(C_FILES)

data_source = $(word 1,$(subst :, ,$(1)))
data_directory = $(DESTDIR)$(PREFIX)/$(word 2,$(subst :, ,$(1)))
data_target = "$(call data_directory,$(1))/$(notdir $(call data_source,$(1)))"

install: all ## install under PREFIX (/usr/local), honouring DESTDIR
	umask 022 && mkdir -p "$(DESTDIR)$(PREFIX)/bin" $(foreach f,$(DATA_FILES),"$(call data_directory,$(f))")
	install $(PROGRAMS) "$(DESTDIR)$(PREFIX)/bin"
	$(foreach f,$(DATA_FILES),install -m 644 $(call data_source,$(f)) $(call data_target,$(f)) &&) :

uninstall: ## remove what install put there
	rm -f $(foreach p,$(notdir $(PROGRAMS)),"$(DESTDIR)$(PREFIX)/bin/$(p)")
	rm -f $(foreach f,$(DATA_FILES),$(call data_target,$(f)))

clean: ## remove build/
	rm -rf $(BUILD)

help: ## show this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-20s%s\n", $$1, $$2 }' \
	    $(filter-out %.d,$(MAKEFILE_LIST))

endif
