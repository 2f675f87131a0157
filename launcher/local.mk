pkglibexec_PROGRAMS += launcher/launcher
launcher_launcher_SOURCES = launcher/confine.c launcher/confine.h \
	launcher/launcher.c
# A static program is quicker to fork, but no sanitizer works in one.
launcher_launcher_LDFLAGS = $(HARDENED_LINK) \
	$(if $(INSTRUMENT),-pie,-static-pie)
launcher_launcher_LDADD = common/libcommon.a $(BSD_LIBS)
dist_man_MANS += launcher/launcher.8
