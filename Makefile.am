ARFLAGS = cr
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/tests
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(WERROR_CFLAGS)
# This drops the libraries that base/library.h loads later.
AM_LDFLAGS = -Wl,--as-needed
optional_libs = $(HAVE_NCURSES_LIBS) $(HAVE_CAPSTONE_LIBS) $(HAVE_TRACEEVENT_LIBS) \
	$(HAVE_DEFLATE_LIBS)

# The program

bin_PROGRAMS = cprof
cprof_SOURCES = $(cli_sources)
cprof_LDADD = libcprof.a $(optional_libs)

noinst_LIBRARIES = libcprof.a
libcprof_a_SOURCES = $(base_sources) $(perfdata_sources) $(binary_sources) $(capture_sources) \
	$(unwind_sources) $(replay_sources) $(profile_sources) $(output_sources) $(tui_sources)

base_sources = \
	src/base/arena.c \
	src/base/build_id.c \
	src/base/deflate.c \
	src/base/directory.c \
	src/base/error.c \
	src/base/file.c \
	src/base/id_set.c \
	src/base/library.c \
	src/base/notes.c \
	src/base/output_file.c \
	src/base/parse.c \
	src/base/short_name.c \
	src/base/sink.c \
	src/base/string_pool.c \
	src/base/system.c \
	src/base/table.c \
	src/base/text.c \
	src/base/vec.c

perfdata_sources = \
	src/perfdata/attr.c \
	src/perfdata/chunk.c \
	src/perfdata/deferred.c \
	src/perfdata/features_decode.c \
	src/perfdata/features_encode.c \
	src/perfdata/header.c \
	src/perfdata/info.c \
	src/perfdata/lanes.c \
	src/perfdata/map_paths.c \
	src/perfdata/metadata.c \
	src/perfdata/order.c \
	src/perfdata/private.c \
	src/perfdata/read_ahead.c \
	src/perfdata/reader.c \
	src/perfdata/record_decode.c \
	src/perfdata/record_encode.c \
	src/perfdata/record_names.c \
	src/perfdata/sample.c \
	src/perfdata/source.c \
	src/perfdata/stream.c \
	src/perfdata/tracing.c \
	src/perfdata/unwrap.c \
	src/perfdata/writer.c \
	src/perfdata/writer_layout.c \
	src/perfdata/writer_zstd.c

binary_sources = \
	src/binary/cache.c \
	src/binary/cache_trim.c \
	src/binary/carrier.c \
	src/binary/cfi_decode.c \
	src/binary/debug_info.c \
	src/binary/decompress.c \
	src/binary/demangle.c \
	src/binary/disassembler.c \
	src/binary/download.c \
	src/binary/elf_file.c \
	src/binary/elf_infer.c \
	src/binary/entry_names.c \
	src/binary/frame_section.c \
	src/binary/frames.c \
	src/binary/identify.c \
	src/binary/jit.c \
	src/binary/jit_lines.c \
	src/binary/jitdump.c \
	src/binary/kallsyms.c \
	src/binary/kernel.c \
	src/binary/kernel_running.c \
	src/binary/locate.c \
	src/binary/locate_debug.c \
	src/binary/object.c \
	src/binary/object_names.c \
	src/binary/plain_row.c \
	src/binary/plt.c \
	src/binary/root.c \
	src/binary/scopes.c \
	src/binary/spans.c \
	src/binary/split.c \
	src/binary/symtab.c \
	src/binary/x86_length.c

capture_sources = \
	src/capture/cgroup.c \
	src/capture/cgroup_walk.c \
	src/capture/collector.c \
	src/capture/counters.c \
	src/capture/counting.c \
	src/capture/diagnosis.c \
	src/capture/event_catalog.c \
	src/capture/event_names.c \
	src/capture/event_open.c \
	src/capture/event_parse.c \
	src/capture/event_resolve.c \
	src/capture/event_set.c \
	src/capture/event_terms.c \
	src/capture/events.c \
	src/capture/flight.c \
	src/capture/jit_files.c \
	src/capture/keeper.c \
	src/capture/load_layout.c \
	src/capture/machine.c \
	src/capture/mapped_files.c \
	src/capture/parcel.c \
	src/capture/passers.c \
	src/capture/pfm.c \
	src/capture/pmu.c \
	src/capture/proc.c \
	src/capture/readers.c \
	src/capture/recorder.c \
	src/capture/refusal.c \
	src/capture/ring.c \
	src/capture/ring_set.c \
	src/capture/sampling.c \
	src/capture/sampling_attrs.c \
	src/capture/scribe.c \
	src/capture/sideband.c \
	src/capture/signals.c \
	src/capture/target.c \
	src/capture/task_log.c \
	src/capture/thinning.c \
	src/capture/tracefs.c \
	src/capture/tracker.c \
	src/capture/volume.c \
	src/capture/workload.c

unwind_sources = \
	src/unwind/arch.c \
	src/unwind/arch_aarch64.c \
	src/unwind/arch_i386.c \
	src/unwind/arch_x86_64.c \
	src/unwind/expression.c \
	src/unwind/join.c \
	src/unwind/machine.c \
	src/unwind/rules.c \
	src/unwind/unwinder.c

replay_sources = \
	src/replay/batch_fill.c \
	src/replay/batch_walk.c \
	src/replay/history.c \
	src/replay/inject.c \
	src/replay/jit_source.c \
	src/replay/mapping.c \
	src/replay/module.c \
	src/replay/modules.c \
	src/replay/pack.c \
	src/replay/packed_read.c \
	src/replay/packed_write.c \
	src/replay/pipeline.c \
	src/replay/preload.c \
	src/replay/replay.c \
	src/replay/rewrite.c \
	src/replay/space.c \
	src/replay/stacks.c \
	src/replay/switches.c \
	src/replay/tasks.c \
	src/replay/waits.c

profile_sources = \
	src/profile/annotation.c \
	src/profile/clone_names.c \
	src/profile/comparison.c \
	src/profile/feed.c \
	src/profile/filter.c \
	src/profile/function_choice.c \
	src/profile/listing.c \
	src/profile/listing_instructions.c \
	src/profile/listing_source.c \
	src/profile/live.c \
	src/profile/merge.c \
	src/profile/pairing.c \
	src/profile/pairing_events.c \
	src/profile/profile.c \
	src/profile/quality.c \
	src/profile/source_files.c \
	src/profile/sums.c \
	src/profile/tally.c \
	src/profile/time_ranges.c \
	src/profile/translate.c \
	src/profile/tree.c \
	src/profile/twins.c

output_sources = \
	src/output/describe.c \
	src/output/diff_table.c \
	src/output/export.c \
	src/output/firefox.c \
	src/output/flame.c \
	src/output/flame_colours.c \
	src/output/flame_diff.c \
	src/output/folded.c \
	src/output/html.c \
	src/output/palette.c \
	src/output/pprof.c \
	src/output/report.c \
	src/output/report_graph.c \
	src/output/report_json.c \
	src/output/report_options.c \
	src/output/report_paths.c \
	src/output/report_section.c \
	src/output/script.c \
	src/output/script_fields.c \
	src/output/script_frames.c \
	src/output/script_records.c \
	src/output/speedscope.c \
	src/output/stat_metrics.c \
	src/output/stat_text.c \
	src/output/summary.c \
	src/output/svg.c \
	src/output/timeline.c \
	src/output/tracepoint.c

tui_sources = \
	src/tui/browser.c \
	src/tui/browser_draw.c \
	src/tui/calls_screen.c \
	src/tui/canvas.c \
	src/tui/display.c \
	src/tui/flame_screen.c \
	src/tui/lens.c \
	src/tui/list.c \
	src/tui/marks.c \
	src/tui/menus.c \
	src/tui/outline.c \
	src/tui/pages.c \
	src/tui/palette.c \
	src/tui/paths.c \
	src/tui/popup.c \
	src/tui/preview.c \
	src/tui/save.c \
	src/tui/search.c \
	src/tui/source_screen.c \
	src/tui/table_screen.c \
	src/tui/tree_screen.c

if HAVE_NCURSES
tui_sources += src/tui/rescue.c src/tui/terminal.c
else
tui_sources += src/tui/terminal_absent.c
endif

cli_sources = \
	src/cli/annotate.c \
	src/cli/browse.c \
	src/cli/buildid_list.c \
	src/cli/command.c \
	src/cli/console.c \
	src/cli/diff.c \
	src/cli/doctor.c \
	src/cli/export.c \
	src/cli/export_options.c \
	src/cli/inject.c \
	src/cli/input.c \
	src/cli/input_options.c \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/options.c \
	src/cli/options_help.c \
	src/cli/pack.c \
	src/cli/record.c \
	src/cli/record_archive.c \
	src/cli/record_control.c \
	src/cli/record_options.c \
	src/cli/record_output.c \
	src/cli/record_sampling.c \
	src/cli/record_session.c \
	src/cli/report.c \
	src/cli/rewriting.c \
	src/cli/script.c \
	src/cli/source_options.c \
	src/cli/stat.c \
	src/cli/stat_options.c \
	src/cli/target_options.c \
	src/cli/top.c \
	src/cli/top_options.c \
	src/cli/top_streams.c \
	src/cli/top_watch.c \
	src/cli/version.c

# The page of `export`. Each script stands after those that it imports.
page_sources = \
	$(srcdir)/src/output/page/page.html \
	$(srcdir)/src/output/page/page.css \
	$(srcdir)/src/output/page/data.js \
	$(srcdir)/src/output/page/dom.js \
	$(srcdir)/src/output/page/state.js \
	$(srcdir)/src/output/page/sums.js \
	$(srcdir)/src/output/page/names.js \
	$(srcdir)/src/output/page/search.js \
	$(srcdir)/src/output/page/tree.js \
	$(srcdir)/src/output/page/words.js \
	$(srcdir)/src/output/page/colours.js \
	$(srcdir)/src/output/page/flame_draw.js \
	$(srcdir)/src/output/page/flame_view.js \
	$(srcdir)/src/output/page/strip.js \
	$(srcdir)/src/output/page/table.js \
	$(srcdir)/src/output/page/controls.js \
	$(srcdir)/src/output/page/main.js

nodist_libcprof_a_SOURCES = embedded_page.c
CLEANFILES = embedded_page.c

embedded_page.c: $(srcdir)/src/output/page/embed $(page_sources)
	$(AM_V_GEN)$(SHELL) $(srcdir)/src/output/page/embed $(page_sources) >$@.new && mv $@.new $@

# What else is installed and distributed

dist_man_MANS = \
	doc/man/cprof-annotate.1 \
	doc/man/cprof-buildid-list.1 \
	doc/man/cprof-diff.1 \
	doc/man/cprof-doctor.1 \
	doc/man/cprof-export.1 \
	doc/man/cprof-inject.1 \
	doc/man/cprof-list.1 \
	doc/man/cprof-pack.1 \
	doc/man/cprof-record.1 \
	doc/man/cprof-report.1 \
	doc/man/cprof-script.1 \
	doc/man/cprof-stat.1 \
	doc/man/cprof-top.1 \
	doc/man/cprof-version.1 \
	doc/man/cprof.1

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = contrib/completion/cprof.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = contrib/completion/_cprof

EXTRA_DIST = \
	.clang-format \
	.clang-tidy \
	LICENSE \
	README.md \
	contrib \
	doc \
	include \
	$(page_sources) \
	src/output/page/embed \
	tests/e2e \
	tests/faults/sweep \
	tests/fixtures \
	tests/fuzz \
	tests/helpers/complete.zsh \
	tests/programs \
	tests/run-unit \
	tests/smoke \
	tests/web/eslint.config.js \
	tests/web/lint \
	tests/web/package-lock.json \
	tests/web/package.json \
	tests/web/page_test.js \
	tests/web/speed.js \
	tests/web/support.js \
	tests/web/tsconfig.json \
	tests/web/tsconfig.tests.json \
	tests/web/viewers_test.js

# Whole folders are distributed, so what a test run has left in them is taken out.
dist-hook:
	find '$(distdir)/tests' \( -name '*.log' -o -name '*.trs' \) -delete

installcheck-local:
	$(srcdir)/tests/smoke '$(DESTDIR)$(bindir)/cprof'

# Tests

unit_tests = \
	tests/unit/annotation_test \
	tests/unit/base_test \
	tests/unit/binary_test \
	tests/unit/browser_test \
	tests/unit/cache_test \
	tests/unit/collector_test \
	tests/unit/comparison_test \
	tests/unit/event_open_test \
	tests/unit/event_set_test \
	tests/unit/event_syntax_test \
	tests/unit/jit_test \
	tests/unit/kallsyms_test \
	tests/unit/kernel_test \
	tests/unit/merge_test \
	tests/unit/plain_row_test \
	tests/unit/profile_test \
	tests/unit/reader_test \
	tests/unit/replay_test \
	tests/unit/stat_test \
	tests/unit/task_log_test \
	tests/unit/unwind_test \
	tests/unit/writer_test

e2e_tests = \
	tests/e2e/annotate.bats \
	tests/e2e/browser.bats \
	tests/e2e/completion.bats \
	tests/e2e/diff.bats \
	tests/e2e/disassembly.bats \
	tests/e2e/export.bats \
	tests/e2e/export_formats.bats \
	tests/e2e/faults.bats \
	tests/e2e/list_doctor.bats \
	tests/e2e/manual.bats \
	tests/e2e/names.bats \
	tests/e2e/pack.bats \
	tests/e2e/perf_files.bats \
	tests/e2e/record.bats \
	tests/e2e/record_keeping.bats \
	tests/e2e/record_safety.bats \
	tests/e2e/record_servers.bats \
	tests/e2e/report.bats \
	tests/e2e/stacks.bats \
	tests/e2e/stat.bats \
	tests/e2e/stat_target.bats \
	tests/e2e/symbols.bats \
	tests/e2e/threads.bats \
	tests/e2e/top.bats \
	tests/e2e/tutorial.bats

tests_libsupport_a_SOURCES = \
	tests/support/made_up.c \
	tests/support/made_up.h \
	tests/support/mock_machine.h \
	tests/support/mock_ring.c \
	tests/support/mock_ring.h \
	tests/support/named_stacks.c \
	tests/support/named_stacks.h \
	tests/support/scratch_cache.c \
	tests/support/scratch_cache.h \
	tests/support/unit.c \
	tests/support/unit.h

test_helpers = \
	tests/helpers/against_libdwfl \
	tests/helpers/list_code \
	tests/helpers/sketch \
	tests/helpers/symbolize \
	tests/bench/join_error \
	tests/bench/rings \
	tests/faults/cprof

LDADD = tests/libsupport.a libcprof.a $(optional_libs) $(HAVE_CMOCKA_LIBS)
tests_helpers_against_libdwfl_LDADD = $(cprof_LDADD)
tests_helpers_list_code_LDADD = $(cprof_LDADD)
tests_helpers_sketch_LDADD = $(cprof_LDADD)
tests_helpers_symbolize_LDADD = $(cprof_LDADD)
tests_bench_join_error_LDADD = $(cprof_LDADD)
tests_bench_rings_LDADD = $(cprof_LDADD)

tests_faults_cprof_SOURCES = $(cli_sources) tests/faults/wrap.c
tests_faults_cprof_LDADD = $(cprof_LDADD)
tests_faults_cprof_LDFLAGS = \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=strndup,--wrap=free \
	-Wl,--wrap=read,--wrap=pread,--wrap=write,--wrap=pwrite

check_PROGRAMS = $(test_helpers)
TESTS = $(e2e_tests)

if HAVE_CMOCKA
check_LIBRARIES = tests/libsupport.a
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)
endif

TEST_EXTENSIONS = .bats
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_COMPILER = $(srcdir)/tests/run-unit
BATS_LOG_DRIVER = $(LOG_DRIVER)
BATS_LOG_COMPILER = bats --tap
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' SOURCE='$(abs_srcdir)';

built-sources: config.h

# For contrib/fuzz, which configures the build with clang and its sanitizers.
fuzzer: built-sources
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) libcprof.a
	$(AM_V_at)$(MKDIR_P) fuzz
	$(AM_V_GEN)$(COMPILE) -fsanitize=fuzzer $(LDFLAGS) -o fuzz/$(FUZZ_TARGET) \
		$(srcdir)/tests/fuzz/$(FUZZ_TARGET).c libcprof.a $(optional_libs) $(LIBS)

# make bench BENCH='--rounds 5 report script'
bench: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) tests/bench/rings tests/bench/join_error >&2
	$(AM_V_at)python3 -B $(srcdir)/contrib/bench/run.py $(BENCH)

.PHONY: bench built-sources fuzzer
