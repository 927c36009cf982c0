/* A sample as the replay gives it out: named, unwound and weighted. */
#pragma once

#include "perfdata/record.h"
#include "unwind/frame.h"

enum cpu_state {
	STATE_RUNNING,
	STATE_BLOCKED,
	STATE_PREEMPTED,
	STATE_COUNT,
};

/* The strings last as long as the replay, and equal ones have one address. */
struct sample {
	const struct event_info *event;
	u32 pid, tid, cpu;
	u64 time_ns; /* of a wait: when it began */
	u64 weight;  /* the period; of a wait, its length in nanoseconds */
	const char *comm;
	const char *process; /* the name of the main thread */
	const char *cgroup;  /* or NULL */
	u32 stack;	     /* never empty: without a call stack it holds the sampled address */
	enum stack_end end;
	enum cpu_state state;
	u32 copy_needed; /* of a stack that filled its copy and is cut: bytes, or UNKNOWN_DEPTH */
};

#define UNKNOWN_DEPTH UINT32_MAX
