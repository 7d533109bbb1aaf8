# The link between servers needs TLS. The rest of the cluster links without libpq, and is simulated.
LIBPQ_SOURCES := $(addprefix src/postgres/,open.c connection.c queries.c)
CLUSTER_SOURCES := $(filter-out $(LIBPQ_SOURCES) %/absent.c,$(wildcard src/postgres/*.c))
LIBPQ_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libpq 2>/dev/null))
INCLUDES += $(LIBPQ_FLAGS)

ifeq ($(call have,libpq)$(call have,gnutls),yesyes)
FEATURES += postgres
LIBPQ_LIBS := $(shell $(PKG_CONFIG) --libs libpq)
DAEMON_LIBS += $(LIBPQ_LIBS)
POSTGRES_OBJECTS := $(call objects,$(CLUSTER_SOURCES) $(LIBPQ_SOURCES)) $(BUILD)/obj/schema.o
else
POSTGRES_OBJECTS := $(call objects,$(CLUSTER_SOURCES) src/postgres/absent.c)
endif

$(BUILD)/beanstalkd: $(POSTGRES_OBJECTS)

$(BUILD)/obj/schema.o: src/postgres/schema.sql $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  EMBED $<"
	@{ echo 'const char postgres_schema[] ='; sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $<; echo ';'; } | \
	    $(COMPILE) -c -o $@ -xc -
