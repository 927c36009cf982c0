ARFLAGS = cr
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/tests
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(WERROR_CFLAGS)
optional_libs = $(HAVE_NCURSES_LIBS) $(HAVE_CAPSTONE_LIBS) $(HAVE_TRACEEVENT_LIBS)

# The program

bin_PROGRAMS = cprof
cprof_SOURCES = $(cli_sources)
cprof_LDADD = libcprof.a $(optional_libs)

noinst_LIBRARIES = libcprof.a
libcprof_a_SOURCES =
cli_sources =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md include doc contrib tests/e2e tests/fuzz tests/programs tests/run-unit

# Tests

unit_tests =
e2e_tests =
test_helpers =
check_PROGRAMS = $(test_helpers)
TESTS = $(e2e_tests)
check_LIBRARIES =
tests_libsupport_a_SOURCES =
LDADD = tests/libsupport.a libcprof.a $(optional_libs) $(HAVE_CMOCKA_LIBS)

if HAVE_CMOCKA
check_LIBRARIES += tests/libsupport.a
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)
endif

TEST_EXTENSIONS = .bats
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_COMPILER = $(srcdir)/tests/run-unit
BATS_LOG_DRIVER = $(LOG_DRIVER)
BATS_LOG_COMPILER = bats --tap
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' SOURCE='$(abs_srcdir)';

include mk/core.am
include mk/binary.am
include mk/record.am
include mk/events.am
include mk/export.am
include mk/tui.am
include mk/cause.am
include mk/extra.am

test_helpers += tests/helpers/against_libdwfl tests/bench/join_error
tests_helpers_against_libdwfl_LDADD = libcprof.a
tests_bench_join_error_LDADD = libcprof.a
EXTRA_DIST += tests/fixtures
