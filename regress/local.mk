# The tests.  Each directory adds its test programs to SCRIPT_TESTS (Python or
# atf-sh, run from the source tree) or to C_TESTS (atf-c), and the programs
# that those start to check_PROGRAMS.
SCRIPT_TESTS =
C_TESTS =

# For a program that wraps a function, which must then not be inlined.
WRAPPING = $(AM_LDFLAGS) -fno-lto

check_PROGRAMS += $(C_TESTS)
EXTRA_DIST += $(SCRIPT_TESTS) regress/run regress/tools regress/lib/atf.py \
	regress/lib/broker.py

include regress/unit/local.mk
include regress/daemon/local.mk
include regress/network/local.mk
include regress/ctl/local.mk
include regress/guest/local.mk
include regress/library/local.mk
include regress/trial/local.mk
include regress/mcp/local.mk
include regress/walls/local.mk
include regress/faults/local.mk
include regress/fuzz/local.mk
include regress/bench/local.mk

# "make check ONLY='guest/json_test daemon/run_test:cancel'" runs just those.
check-local:
if ATF
	@rm -rf regress/stage
	@$(MAKE) $(AM_MAKEFLAGS) -s install >/dev/null \
	    DESTDIR=$(abs_builddir)/regress/stage
	@TEST_SRCDIR=$(abs_srcdir) TEST_BUILDDIR=$(abs_builddir) \
	    TEST_BINDIR=$(abs_builddir)/regress/stage$(bindir) \
	    TEST_LIBEXECDIR=$(abs_builddir)/regress/stage$(pkglibexecdir) \
	    TEST_INSTRUMENT='$(INSTRUMENT)' ONLY='$(ONLY)' \
	    $(SHELL) $(srcdir)/regress/run $(SCRIPT_TESTS) $(C_TESTS)
else
	@echo "install libatf-dev, atf-sh and kyua, then configure again"; false
endif

clean-local:
	rm -rf regress/stage regress/suite
