ifeq ($(call have,gnutls),yes)
FEATURES += tls
DAEMON_LIBS += $(shell $(PKG_CONFIG) --libs gnutls)
LEFT_OUT += src/net/tls_absent.c
else
LEFT_OUT += $(addprefix src/net/,tls.c tls_handshake.c tls_key.c tls_stream.c tls_thread.c) \
            $(wildcard tests/e2e/tls_*.c)
endif
