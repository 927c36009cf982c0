/* Turns one thread's context switches into samples of the time that it spent off the CPU. */
#pragma once

#include "replay/sample.h"

/* All zeros is a thread that is running. */
struct wait {
	struct sample sample; /* to be given out when the wait ends */
	bool is_open;
	bool has_stack; /* `sample` holds the stack of a switch that is under way */
	bool has_exited;
};

/* True for the event whose samples only give the stacks of waits. */
bool event_takes_wait_stacks(const struct recording_info *info, const struct event_info *event);

void wait_take_stack(struct wait *wait, const struct sample *at_switch);

/* `begin` says who, when and why. Its stack is used if the switch had none taken. */
void wait_begin(struct wait *wait, const struct sample *begin);

/* False if no wait was open, or it has no length. */
bool wait_end(struct wait *wait, u64 time_ns, struct sample *ret);
