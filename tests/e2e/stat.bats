#!/usr/bin/env bats
# What stat counts, and how it prints it.

load common

setup_file() {
	enter "$BATS_FILE_TMPDIR"
	build faulter
}

setup() {
	need_sampling
	common_setup
	export LC_ALL=C
	faulter=$BATS_FILE_TMPDIR/faulter
}

teardown() {
	common_teardown
	[ -z "${cgroup:-}" ] || wait_until rmdir "$cgroup"
}

# count OPTIONS...: the first field of each row
count() { cprof stat -x, --log-fd 1 "$@" | cut -d, -f1; }

# The text with each number, and the blanks that align it, reduced to its width and decimals.
shape() {
	perl -pe 's/( *\d+)(\.\d+)?/"<" . ($ENV{WIDTHS} ? length $1 : "") . "." . length($2) . ">"/ge;
		s/[KMG]?\/sec */rate/; s/"\(null\)"/""/'
}

@test "page faults are counted exactly, in threads and children too" {
	between 8000 "$(count -e faults "$faulter" 4 2000)" 8300
	between 8000 "$(count -e faults sh -c "$faulter 4 2000; true")" 8500
	between 1 "$(count -e faults --no-inherit "$faulter" 4 2000)" 300
}

@test "the layouts are perf's" {
	need perf
	local options events=task-clock:u,faults:u,cpu-clock:u
	for options in "" "-x;" "-j" "-I 10000" "-x, -I 10000" "-j -I 10000" "-x, -r 2"; do
		[[ $options == *-[xj]* ]] && export WIDTHS= || export WIDTHS=1
		# shellcheck disable=SC2086
		diff <(perf stat $options -e $events "$faulter" 1 100 2>&1 | shape) \
			<(cprof stat $options -e $events "$faulter" 1 100 2>&1 | shape)
	done
}

@test "the default and detailed events are perf's, whether or not they are supported" {
	run -0 cprof stat -x, --detailed --detailed --detailed true
	[ "${#lines[@]}" -ge 20 ]
	[[ ${lines[0]} =~ ^[0-9.]+,msec,task-clock(:u)?,[0-9]+,100\.00,[0-9.]+,CPUs\ utilized$ ]]
	contains "$output" L1-dcache-prefetch-misses
	run -0 cprof stat -x, -e '{rffffffff,faults}' true
	[[ ${lines[0]} =~ ^(\<not\ supported\>,,rffffffff,0,100.00,,|[0-9]+,.*)$ ]]
	between 10 "${lines[1]%%,*}" 1000
}

@test "-r gives the mean, and -I parts that add up" {
	run -0 cprof stat -r 3 -e faults sh -c "echo >>runs; exec $faulter 1 3000"
	contains "$output" "(3 runs)"
	[ "$(wc -l <runs)" = 3 ]
	between 3000 "$(awk '$2 ~ /^faults/ { print $1 }' <<<"$output")" 3400

	run -0 cprof stat -I 20 -x, -e faults sh -c "$faulter 1 3000; sleep 0.2; $faulter 1 3000"
	[ "${#lines[@]}" -ge 2 ]
	between 6000 "$(awk -F, '{ sum += $2 } END { print sum }' <<<"$output")" 6700
}

@test "-D leaves out the start, and --timeout the end" {
	[ "$(count -D 60000 -e faults "$faulter" 1 10)" = "<not counted>" ]
	between 3000 "$(count -D 10 -e faults sh -c "sleep 0.5; $faulter 1 3000")" 3500
	run -0 cprof stat --timeout 50 -e faults sleep 600
	contains "$output" "seconds time elapsed"
}

@test "-p counts every thread, beyond the soft limit on descriptors, and ends with the process" {
	start "$faulter" 100 100 gate
	local target=$!
	wait_until test -e ready
	ulimit -Sn 50
	start cprof stat -I 20 -x, -o counts -e faults -p "$target"
	wait_until grep -q faults counts
	touch gate
	wait $!
	between 10000 "$(awk -F, '{ sum += $2 } END { print sum }' counts)" 10600
}

@test "-t counts one thread" {
	start "$faulter" 3 2000 gate
	local target=$! threads
	wait_until test -e ready
	threads=("/proc/$target/task"/*)
	[ "${threads[0]##*/}" != "$target" ] || threads=("${threads[1]}")
	between 2000 "$(count -e faults -t "${threads[0]##*/}" \
		sh -c "touch gate; while [ -e ${threads[0]} ]; do sleep 0.02; done")" 2100
}

@test "-u counts the processes of a user" {
	need_root
	need setpriv
	local uid=$((2000000000 + $$))
	chmod 777 .
	start setpriv --reuid=$uid --regid=$uid --clear-groups /proc/self/fd/9 2 2000 gate 9<"$faulter"
	wait_until test -e ready
	between 4000 "$(count -e faults -u $uid \
		sh -c "touch gate; while grep -qs 'Threads:.[23]' /proc/$!/status; do sleep 0.02; done")" 4300
}

@test "-a -A gives a row for each CPU, and -C picks one" {
	need_root
	run -0 cprof stat -a -A -x, -e cpu-clock true
	[ "${#lines[@]}" = "$(getconf _NPROCESSORS_ONLN)" ]
	run -0 cprof stat -C 0 -x, -e cpu-clock sleep 0.1
	between 0.5 "$(cut -d, -f6 <<<"$output")" 1.5
}

@test "-G counts only the cgroup" {
	need_root
	local root name=cprof-stat-$$
	root=$(findmnt -nf -t cgroup -O perf_event -o TARGET || findmnt -nf -t cgroup2 -o TARGET) ||
		skip "no cgroups"
	mkdir "$root/$name" || skip "cannot make a cgroup"
	cgroup=$root/$name
	between 2000 "$(count -e faults -G "$name" \
		sh -c "$faulter 1 9000; echo \$\$ >$cgroup/cgroup.procs; exec $faulter 1 2000")" 2400
}

@test "tracepoints are counted and filtered, and a missing tracefs is not mounted" {
	need_root
	grep -q tracefs /proc/filesystems || skip "no tracefs"
	unshare -m true || skip "no mount namespaces"
	run -0 unshare -m sh -c 'umount -l /sys/kernel/tracing /sys/kernel/debug 2>/dev/null
		cprof stat -x, -e "sched:sched_process_ex[e]c" -e sched:sched_process_exec \
			--filter "filename ~ \"*/true\"" sh -c "/bin/true; /bin/true; /bin/sleep 0"
		grep -c tracefs /proc/mounts || true'
	[ "$(cut -d, -f1 <<<"$output" | xargs)" = "4 2 0" ]
	run -255 cprof stat -e sched:sched_switch --filter 'nothing > 1' true
	contains "$output" "refuses the filter"
}

@test "an ordinary user gets user-space counts, and the cure for more" {
	need_root
	need setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid 2"
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups /proc/self/fd/9)
	export ASAN_OPTIONS=detect_leaks=0
	run -0 "${nobody[@]}" stat -x, -e faults /bin/true 9<"$CPROF"
	contains "$output" ",faults:u,"
	run -255 "${nobody[@]}" stat -a /bin/true 9<"$CPROF"
	contains "$output" "kernel.perf_event_paranoid=0"
	run -255 "${nobody[@]}" stat -p $$ /bin/true 9<"$CPROF"
	contains "$output" "ptrace rights"
}

@test "output goes where it is sent, and a full disk is an error" {
	run -0 cprof stat -o counts -e faults echo hello
	[ "$output" = hello ]
	cprof stat -o counts --append -e faults true
	[ "$(grep -c 'Performance counter stats' counts)" = 2 ]
	run -255 cprof stat -o /dev/full -I 10 -e faults sh -c 'sleep 0.1; touch finished'
	contains "$output" "No space left"
	[ -e finished ]
}

@test "mistakes are refused before the command runs" {
	local options
	for options in "-e cylces" "-x, -j" "-A" "-r 2 -I 10" "--log-fd 99" "-p 0" "-p 2147483647" \
		"-C 99999" "-G no/such" "-u no-such-user" "-a -p $$" "--topdown" "-o no/such" record; do
		# shellcheck disable=SC2086
		run -255 cprof stat $options touch ran
		[ ! -e ran ]
	done
}
