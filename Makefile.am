# One make for the whole tree; each directory's rules are in its local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 \
	-I$(srcdir)/common $(BSD_CFLAGS)
HARDENED_CFLAGS = -std=c11 $(WARNINGS) -fPIE -fstack-protector-strong \
	-fstack-clash-protection
HARDENED_LINK = -Wl,-z,relro,-z,now,-z,noexecstack
AM_CFLAGS = $(HARDENED_CFLAGS) $(INSTRUMENT)
AM_LDFLAGS = $(HARDENED_LINK) -pie

bin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE

include common/local.mk
include launcher/local.mk
include executor/local.mk
include brokerd/local.mk
include etc/local.mk
include regress/local.mk

# What a linter needs of a build.
.PHONY: generated
generated: $(BUILT_SOURCES)
