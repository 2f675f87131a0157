include brokerd/sources.mk

bin_PROGRAMS += brokerd/brokerd
brokerd_brokerd_SOURCES = $(PARENT_FILES) $(CTL_FILES) $(ENGINE_FILES) \
	$(LIB_FILES) $(UNSPLIT_FILES)

# The helpers are found from brokerd's own place, so an installation can move.
HELPER_DIR := $(shell realpath -ms --relative-to='$(bindir)' '$(pkglibexecdir)')
brokerd_brokerd_CPPFLAGS = $(AM_CPPFLAGS) -iquote $(srcdir)/brokerd \
	-iquote $(srcdir)/brokerd/lib -iquote $(srcdir)/brokerd/parent \
	-iquote $(srcdir)/brokerd/engine -iquote $(srcdir)/brokerd/ctl -DWITH_MCP \
	-DSYSCONFDIR='"$(sysconfdir)"' -DHELPER_DIR='"$(HELPER_DIR)"' \
	$(EVENT_CFLAGS) $(JSONC_CFLAGS) $(OPENSSL_CFLAGS) $(SECCOMP_CFLAGS)
brokerd_brokerd_LDADD = common/libcommon.a $(BSD_LIBS) $(EVENT_LIBS) \
	$(JSONC_LIBS) $(OPENSSL_LIBS) $(SECCOMP_LIBS) $(WSLAY_LIBS)

install-exec-hook:
	cd $(DESTDIR)$(bindir) && rm -f brokerctl && $(LN_S) brokerd brokerctl

uninstall-hook:
	rm -f $(DESTDIR)$(bindir)/brokerctl
