#!/usr/bin/env bats
# Reading on several threads. contrib/test also runs this under ThreadSanitizer.

load common

@test "report and script print the same on any number of threads" {
	need_sampling
	build nested
	# Plain files are read ahead by all threads, and compressed ones by one.
	for level in 0 1; do
		cprof record -q -z$level -e cpu-clock -F 4000 -- sh -c './nested 400 & ./nested 400; wait'
		for command in 'report --stdio --children -g graph' 'script -F +srcline'; do
			read -ra words <<<"$command"
			cprof "${words[@]}" --threads 1 >one.txt
			grep -q outer one.txt
			for threads in 2 4; do
				cprof "${words[@]}" --threads $threads | cmp one.txt -
			done
		done
	done
}
