ifeq ($(call have,libmicrohttpd)$(call have,jansson),yesyes)

FEATURES += http
DAEMON_LIBS += $(shell $(PKG_CONFIG) --libs libmicrohttpd jansson)
LEFT_OUT += src/daemon/web_absent.c src/http/sockets_$(if $(filter linux,$(SYSTEM)),select,epoll).c
RUN_FLAGS += --http 127.0.0.1:11380
DATA_FILES += doc/alerts.yml:share/doc/beanstalkd
LEFT_OUT += $(if $(call have,gnutls),,tests/e2e/http_tls.c)

ASSET_DIRECTORIES := src/http/assets src/http/assets/views src/http/assets/vendor
ASSETS := $(filter-out $(ASSET_DIRECTORIES),$(sort $(wildcard $(ASSET_DIRECTORIES:=/*))))

$(BUILD)/beanstalkd: $(BUILD)/obj/assets.o

$(BUILD)/obj/assets.o: src/http/embed.sh src/http/assets.h $(ASSETS) $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  EMBED src/http/assets"
	@sh src/http/embed.sh src/http/assets $(ASSETS) >$(@:.o=.c)
	@$(COMPILE) -Isrc/http -c -o $@ $(@:.o=.c)

else

LEFT_OUT += $(wildcard src/http/*.c) src/daemon/web.c tests/e2e/http_%.c

endif
