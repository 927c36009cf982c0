#!/usr/bin/env bats
# The command under stat lives and ends as it would alone.

load common

setup_file() {
	enter "$BATS_FILE_TMPDIR"
	build stop_counter
}

setup() {
	need_sampling
	common_setup
}

teardown() {
	touch "done"
	common_teardown
}

# watch ENV_OPTION: stat on stop_counter, as the leader of a process group whose id is in $!
watch() {
	start env "$1" setsid cprof stat -o counts -e faults "$BATS_FILE_TMPDIR/stop_counter" >stops
	parent=$!
	wait_until test -e ready
}

# finish STOPS: the command got just these, and its status is passed on
finish() {
	local status=0
	touch "done"
	wait "$parent" || status=$?
	[ "$status" = 5 ]
	[ "$(xargs <stops)" = "$1" ]
	grep -q faults counts
}

@test "the target is undisturbed under stat" {
	cat >look <<-'END'
		exec perl -e 'print "group ", getpgrp, "\n";
			print map "$_=$ENV{$_}\n", grep $_ ne "_", sort keys %ENV;
			opendir D, "/proc/self/fd"; print join(" ", readdir D), "\n";
			@ARGV = ("/proc/self/limits", "/proc/self/status");
			print grep /^(Max|Sig[BIP]|ShdPnd|Cpus_allowed|Tracer|Umask)/, <>'
	END
	local state many
	many=$(printf 'faults,%.0s' {1..80})cs
	ulimit -Sn 64
	for state in --default-signal --ignore-signal=INT,HUP,PIPE,USR2 --block-signal=TERM,USR1; do
		env "$state" sh look >alone 7</dev/null
		env "$state" cprof stat -o counts -e "$many" sh look >watched 7</dev/null
		diff alone watched
	done
}

@test "the status is the command's" {
	run -7 cprof stat sh -c 'exit 7'
	run -7 env --ignore-signal=CHLD cprof stat sh -c 'exit 7'
	run -137 cprof stat sh -c 'kill -KILL $$'
	contains "$output" "Performance counter stats"
	run -127 cprof stat no-such-program
	run -126 cprof stat /etc/passwd
	contains "$output" "Permission denied"
}

@test "a stop aimed at cprof alone is passed on once" {
	watch --default-signal
	kill -HUP $!
	wait_until test -s stops
	kill -TERM $!
	wait_until grep -q faults counts
	finish HUP
}

@test "a stop for the whole group is not passed on again" {
	watch --default-signal
	kill -INT -- -$!
	wait_until test -s stops
	kill -TERM -- -$!
	wait_until grep -q faults counts
	finish "INT TERM"
}

@test "nor is a second one that comes before cprof has seen the first" {
	watch --default-signal
	kill -STOP $!
	wait_until grep -q '^State:.T' "/proc/$!/status"
	kill -INT -- -$!
	wait_until test -s stops
	kill -TERM -- -$!
	wait_until grep -q TERM stops
	kill -CONT $!
	wait_until grep -q faults counts
	finish "INT TERM"
}

@test "a stop for the whole group is passed on to a command that has left it" {
	start env --default-signal setsid cprof stat -o counts -e faults \
		setsid "$BATS_FILE_TMPDIR/stop_counter" >stops
	parent=$!
	wait_until test -e ready
	kill -INT -- -$!
	wait_until test -s stops
	finish INT
}

@test "under the name perf, -p overrides -a" {
	ln -s "$CPROF" perf
	run -0 ./perf stat -a -p $$ -e faults true
	contains "$output" "-p overrides -a"
	contains "$output" "process id '$$'"
}

@test "Ctrl-C on the terminal reaches the command once" {
	need script
	mkfifo keys
	exec 8<>keys
	type_into() {
		SHELL=/bin/sh exec env --default-signal script -qec "$1" /dev/null <keys
	}
	start type_into "exec cprof stat -o counts -e faults $BATS_FILE_TMPDIR/stop_counter >stops"
	parent=$!
	wait_until test -e ready
	printf '\003' >&8
	wait_until test -s stops
	# Two of a kind that are both pending count as one.
	wait_until grep -q '^ShdPnd:.0*$' "/proc/$(pgrep -P "$parent")/status"
	printf '\003' >&8
	wait_until grep -q faults counts
	finish "INT INT"
}

@test "under nohup a hangup is ignored, and an ignored SIGINT still stops the command" {
	watch --ignore-signal=HUP,INT
	kill -HUP $!
	kill -INT $!
	wait_until test -s stops
	finish TERM
}

@test "the command runs on when cprof is killed" {
	watch --default-signal
	local command
	command=$(pgrep -P $! -x stop_counter)
	kill -KILL $!
	wait $! || true
	[ ! -s stops ]
	kill -INT "$command"
	wait_until grep -q INT stops
}

@test "the command never runs if cprof fails or is killed before releasing it" {
	run -255 cprof stat -e mem:0x1001/8 touch ran
	[ ! -e ran ]
	need strace
	strace -o /dev/null true || skip "cannot trace"
	run strace -f -o /dev/null -e inject=perf_event_open:signal=KILL cprof stat -e cs touch ran
	[ "$status" = 137 ]
	[ ! -e ran ]
}

@test "stopping stat leaves an attached process alone" {
	start "$BATS_FILE_TMPDIR/stop_counter" >stops
	parent=$!
	wait_until test -e ready
	start cprof stat -I 10 -o counts -e faults -p $!
	wait_until grep -q faults counts
	kill -TERM $!
	wait $!
	finish ""
}
