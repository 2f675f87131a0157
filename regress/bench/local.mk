# "make bench [ONLY='row ...'] [QUICK=1] [BASELINE=brokerd]";
# see brokerd-bench(7).

dist_man_MANS += regress/bench/brokerd-bench.7

BENCH_TOOLS = regress/bench/filtered regress/bench/floor regress/bench/relay \
	regress/bench/spawn
BENCH_SAMPLE = regress/bench/sample.c regress/bench/sample.h
EXTRA_PROGRAMS += $(BENCH_TOOLS)
CLEANFILES += $(BENCH_TOOLS)
check_PROGRAMS += regress/bench/client

regress_bench_client_SOURCES = regress/bench/client.c $(BENCH_SAMPLE)
regress_bench_client_LDADD = common/libcommon.a $(BSD_LIBS)
regress_bench_relay_SOURCES = regress/bench/relay.c $(BENCH_SAMPLE)
regress_bench_relay_LDADD = $(BSD_LIBS)
regress_bench_spawn_SOURCES = regress/bench/spawn.c $(BENCH_SAMPLE)
regress_bench_spawn_LDADD = $(BSD_LIBS)

regress_bench_floor_SOURCES = regress/bench/floor.c launcher/confine.c \
	$(BENCH_SAMPLE)
regress_bench_floor_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)
# Linked as the launcher is, since that changes what a fork costs.
regress_bench_floor_LDFLAGS = $(launcher_launcher_LDFLAGS)
regress_bench_floor_LDADD = common/libcommon.a $(BSD_LIBS)

regress_bench_filtered_SOURCES = regress/bench/filtered.c executor/sandbox.c
regress_bench_filtered_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)
regress_bench_filtered_CFLAGS = $(HARDENED_CFLAGS)
regress_bench_filtered_LDFLAGS = -static
regress_bench_filtered_LDADD = common/libplain.a

BENCH_STAGE = $(abs_builddir)/regress/bench/stage

.PHONY: bench bench-clean
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) -s $(BENCH_TOOLS) regress/bench/client
	@$(MAKE) $(AM_MAKEFLAGS) -s install DESTDIR=$(BENCH_STAGE) >/dev/null
	@BENCH_BROKERD=$(BENCH_STAGE)$(bindir)/brokerd \
	    BENCH_PROBES=$(abs_builddir)/regress/bench BENCH_QUICK='$(QUICK)' \
	    BENCH_BASELINE='$(abspath $(BASELINE))' \
	    /usr/bin/python3 -B $(srcdir)/regress/bench/bench.py $(ONLY)

clean-local: bench-clean
bench-clean:
	rm -rf $(BENCH_STAGE)
