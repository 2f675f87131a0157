pkglibexec_PROGRAMS += launcher/launcher
launcher_launcher_SOURCES = launcher/child.h launcher/confine.c \
	launcher/confine.h launcher/filter.c launcher/filter.h \
	launcher/launcher.c launcher/share.c launcher/share.h launcher/watch.c \
	launcher/watch.h
# A static program is quicker to fork, but no sanitizer works in one.
launcher_launcher_LDFLAGS = $(HARDENED_LINK) \
	$(if $(INSTRUMENT),-pie,-static-pie)
launcher_launcher_LDADD = common/libcommon.a $(BSD_LIBS)
dist_man_MANS += launcher/launcher.8

noinst_PROGRAMS += launcher/mkfilter
launcher_mkfilter_SOURCES = launcher/mkfilter.c common/bpf.c common/bpf.h
# It is not instrumented itself, but must know if the launcher is.
launcher_mkfilter_CFLAGS = $(HARDENED_CFLAGS) $(SECCOMP_CFLAGS) \
	$(if $(INSTRUMENT),-D__SANITIZE_ADDRESS__)
launcher_mkfilter_LDADD = $(SECCOMP_LIBS)

BUILT_SOURCES += launcher/filter.inc
CLEANFILES += launcher/filter.inc
launcher/filter.inc: launcher/mkfilter$(EXEEXT)
	$(AM_V_GEN)launcher/mkfilter >$@.tmp && mv $@.tmp $@

include regress/launcher/local.mk
