#!/usr/bin/env bats
# Reading on several threads. contrib/test also runs this under ThreadSanitizer.

load common

@test "report and script print the same on any number of threads" {
	need_sampling
	build nested
	cprof record -q -e cpu-clock -F 4000 -- sh -c './nested 400 & ./nested 400; wait'
	for command in 'report --stdio --children -g graph' 'script -F +srcline'; do
		read -ra words <<<"$command"
		cprof "${words[@]}" --threads 1 >one.txt
		cprof "${words[@]}" --threads 4 >four.txt
		grep -q outer one.txt
		cmp one.txt four.txt
	done
}
