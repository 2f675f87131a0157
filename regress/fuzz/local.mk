# Each program holds several targets.  "make check" links it with replay.c, and
# "make fuzz" compiles the same sources with clang and libFuzzer.
include regress/library/local.mk

FUZZ_COMMON = regress/fuzz/fuzz.c regress/fuzz/fuzz.h
FUZZ_DAEMON = $(FUZZ_COMMON) regress/fuzz/daemon.c regress/fuzz/fuzz_imsg.c \
	regress/fuzz/fuzz_scan.c regress/fuzz/scene.c regress/fuzz/scene.h
FUZZ_DAEMON_LINK = -Wl,--wrap=engine_connection_limit
FUZZ_CONFIG_OBJECTS = $(filter %-config.o %-config_file.o %-config_part.o \
	%-lex.o %-parse.o %-rule.o %-setting.o %-slip.o,$(brokerd_brokerd_OBJECTS))
FUZZ_GUEST = $(FUZZ_COMMON) regress/fuzz/guest.c regress/fuzz/fuzz_date.c \
	executor/lua/decode.c executor/lua/encode.c executor/lua/json.c \
	executor/lua/path.c executor/lua/value.c $(FUZZ_LIBRARY)
FUZZ_TARGETS = daemon/scan daemon/imsg daemon/framing daemon/http daemon/rpc \
	parent/config guest/json $(FUZZ_LIBRARY_TARGETS)

if MCP
FUZZ_DAEMON += regress/fuzz/fuzz_sse.c
FUZZ_TARGETS += daemon/mcp daemon/sse
endif

check_PROGRAMS += regress/fuzz/daemon
regress_fuzz_daemon_SOURCES = $(FUZZ_DAEMON) regress/fuzz/replay.c
regress_fuzz_daemon_CPPFLAGS = $(brokerd_engine_engine_CPPFLAGS) $(JSONC_CFLAGS)
regress_fuzz_daemon_LDFLAGS = $(WRAPPING) $(FUZZ_DAEMON_LINK) -Wl,--wrap=main
regress_fuzz_daemon_LDADD = $(brokerd_engine_engine_OBJECTS) \
	$(FUZZ_CONFIG_OBJECTS) $(brokerd_engine_engine_LDADD) $(JSONC_LIBS)
regress_fuzz_daemon_DEPENDENCIES = brokerd/engine/engine$(EXEEXT) brokerd/brokerd$(EXEEXT)

FUZZ_PARENT = $(FUZZ_COMMON) regress/fuzz/parent.c
check_PROGRAMS += regress/fuzz/parent
regress_fuzz_parent_SOURCES = $(FUZZ_PARENT) regress/fuzz/replay.c
regress_fuzz_parent_CPPFLAGS = $(brokerd_brokerd_CPPFLAGS)
regress_fuzz_parent_LDFLAGS = $(WRAPPING) -Wl,--wrap=main -Wl,--gc-sections
regress_fuzz_parent_LDADD = $(brokerd_brokerd_OBJECTS) $(brokerd_brokerd_LDADD)
regress_fuzz_parent_DEPENDENCIES = brokerd/brokerd$(EXEEXT)

check_PROGRAMS += regress/fuzz/guest
regress_fuzz_guest_SOURCES = $(FUZZ_GUEST) regress/fuzz/replay.c
regress_fuzz_guest_CPPFLAGS = $(AM_CPPFLAGS) $(EXECUTOR_INCLUDES) $(LUA_CFLAGS) \
	$(PCRE_CFLAGS) $(UTF8PROC_CFLAGS)
regress_fuzz_guest_LDFLAGS = $(WRAPPING) -Wl,--wrap=main
regress_fuzz_guest_LDADD = common/libcommon.a $(LUA_LIBS) $(PCRE_LIBS) \
	$(UTF8PROC_LIBS) -lm

FUZZ_CC = clang -g -O1 -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all $(DEFS)
FUZZ_SECONDS = 600
CLEANFILES += regress/fuzz/daemon-fuzzer regress/fuzz/guest-fuzzer

regress/fuzz/daemon-fuzzer: $(FUZZ_DAEMON) $(common_libcommon_a_SOURCES) \
    $(brokerd_brokerd_SOURCES:.y=.c)
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) $(brokerd_engine_engine_CPPFLAGS) -Dmain=brokerd_main \
	    -U_FORTIFY_SOURCE $(FUZZ_DAEMON_LINK) -o $@ $(filter %.c,$^) \
	    $(filter-out %.a,$(brokerd_brokerd_LDADD))

regress/fuzz/guest-fuzzer: $(FUZZ_GUEST) $(COMMON)
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) $(regress_fuzz_guest_CPPFLAGS) \
	    -U_FORTIFY_SOURCE -o $@ $(filter %.c,$^) $(LUA_LIBS) $(PCRE_LIBS) \
	    $(UTF8PROC_LIBS)

# "make fuzz FUZZ_TARGETS=daemon/rpc FUZZ_SECONDS=60" runs just that.
.PHONY: fuzz
fuzz: $(patsubst %/,regress/fuzz/%-fuzzer,$(sort $(dir $(FUZZ_TARGETS))))
	@TEST_SRCDIR=$(abs_srcdir) $(SHELL) $(srcdir)/regress/fuzz/run \
	    $(FUZZ_SECONDS) $(FUZZ_TARGETS)
