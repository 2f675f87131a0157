include brokerd/sources.mk

# The helpers are found from brokerd's own place, so an installation can move.
HELPER_DIR := $(shell realpath -ms --relative-to='$(bindir)' '$(pkglibexecdir)')

# A process's folder includes itself, lib/ and common/ alone.
LIB_CPPFLAGS = $(AM_CPPFLAGS) -iquote $(srcdir)/brokerd/lib $(EVENT_CORE_CFLAGS)

# An archive, so that each program links only the files that it calls.
noinst_LIBRARIES += brokerd/libshared.a
brokerd_libshared_a_SOURCES = $(LIB_FILES)
brokerd_libshared_a_CPPFLAGS = $(LIB_CPPFLAGS) $(OPENSSL_CFLAGS) \
	$(SECCOMP_CFLAGS)
SHARED_LIBS = brokerd/libshared.a common/libcommon.a

bin_PROGRAMS += brokerd/brokerd
brokerd_brokerd_SOURCES = $(PARENT_FILES) $(CTL_FILES)
brokerd_brokerd_CPPFLAGS = $(LIB_CPPFLAGS) -iquote $(srcdir)/brokerd/parent \
	-iquote $(srcdir)/brokerd/ctl \
	-DSYSCONFDIR='"$(sysconfdir)"' -DHELPER_DIR='"$(HELPER_DIR)"' \
	$(JSONC_CFLAGS) $(OPENSSL_CFLAGS)
brokerd_brokerd_LDADD = $(SHARED_LIBS) $(BSD_LIBS) \
	$(EVENT_LIBS) $(JSONC_LIBS) $(OPENSSL_LIBS)

pkglibexec_PROGRAMS += brokerd/engine/engine
brokerd_engine_engine_SOURCES = $(ENGINE_FILES)
brokerd_engine_engine_CPPFLAGS = $(LIB_CPPFLAGS) $(CRYPTO_CFLAGS) \
	$(SECCOMP_CFLAGS)
brokerd_engine_engine_LDADD = $(SHARED_LIBS) $(BSD_LIBS) \
	$(EVENT_CORE_LIBS) $(CRYPTO_LIBS) $(SECCOMP_LIBS)

pkglibexec_PROGRAMS += brokerd/frontend/frontend
brokerd_frontend_frontend_SOURCES = $(FRONTEND_FILES)
brokerd_frontend_frontend_CPPFLAGS = $(LIB_CPPFLAGS) $(EVENT_CFLAGS) \
	$(OPENSSL_CFLAGS) $(SECCOMP_CFLAGS)
brokerd_frontend_frontend_LDADD = $(SHARED_LIBS) $(BSD_LIBS) $(EVENT_LIBS) \
	$(OPENSSL_LIBS) $(SECCOMP_LIBS) $(WSLAY_LIBS)

if MCP
brokerd_brokerd_CPPFLAGS += -DWITH_MCP
brokerd_frontend_frontend_SOURCES += $(FRONTEND_MCP_FILES)
brokerd_frontend_frontend_CPPFLAGS += -DWITH_MCP
include brokerd/adapter/local.mk
endif

install-exec-hook:
	cd $(DESTDIR)$(bindir) && rm -f brokerctl && $(LN_S) brokerd brokerctl

uninstall-hook:
	rm -f $(DESTDIR)$(bindir)/brokerctl
