#include "replay/waits.h"

bool event_takes_wait_stacks(const struct recording_info *info, const struct event_info *event)
{
	return (info->flags & RECORDING_WALL) && event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

void wait_take_stack(struct wait *wait, const struct sample *at_switch)
{
	wait->sample = *at_switch;
	wait->has_stack = true;
	wait->is_open = false;
}

void wait_begin(struct wait *wait, const struct sample *begin)
{
	struct sample taken = wait->sample;

	wait->sample = *begin;
	if (wait->has_stack) {
		wait->sample.stack = taken.stack;
		wait->sample.end = taken.end;
		wait->sample.copy_needed = taken.copy_needed;
		wait->sample.cgroup = taken.cgroup;
	}
	wait->has_stack = false;
	/* When whole CPUs are watched, a thread's last switch comes after its exit. */
	wait->is_open = !wait->has_exited;
}

bool wait_end(struct wait *wait, u64 time_ns, struct sample *ret)
{
	bool has_length = wait->is_open && time_ns > wait->sample.time_ns;

	if (has_length) {
		*ret = wait->sample;
		ret->weight = time_ns - ret->time_ns;
	}
	wait->is_open = wait->has_stack = false;
	return has_length;
}
