# It stands where the executor does, so it is never instrumented.
check_PROGRAMS += regress/launcher/heir
regress_launcher_heir_SOURCES = regress/launcher/heir.c
regress_launcher_heir_CFLAGS = $(HARDENED_CFLAGS)
regress_launcher_heir_LDFLAGS = $(HARDENED_LINK) -static-pie
