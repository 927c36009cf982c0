#include "replay/switches.h"

void switches_free(struct switches *switches)
{
	vec_free(&switches->open_at_end);
}

struct error *switches_take_sample(struct switches *switches, const struct sample *sample,
				   bool is_at_switch, bool *ret)
{
	struct thread_history *thread;

	TRY(history_of(switches->history, sample->tid, &thread));
	/* The thread runs, so the end of any wait that is still open was lost. */
	thread->wait.is_open = false;
	if (is_at_switch)
		wait_take_stack(&thread->wait, sample);
	/* An idle CPU's time is already counted as the waits of threads. */
	*ret = !is_at_switch && sample->tid != 0;
	return NULL;
}

static struct error *begin_wait(struct switches *switches, struct sample begin,
				enum cpu_state state, enum note note)
{
	const struct frame frame = { .owner = switches->note, .offset = note };
	struct thread_history *thread;

	begin.event = switches->event;
	begin.end = STACK_NONE;
	begin.state = state;
	TRY(stacks_push(switches->history->stacks, EMPTY_STACK, &frame, &begin.stack));
	TRY(history_of(switches->history, begin.tid, &thread));
	wait_begin(&thread->wait, &begin);
	return NULL;
}

struct error *switches_take_switch(struct switches *switches, u16 misc, struct sample *origin,
				   bool *ret)
{
	struct thread_history *thread = table_pointer(&switches->history->threads, origin->tid);
	bool is_preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

	*ret = false;
	if (origin->tid == 0 || origin->tid == UNKNOWN_PID)
		return NULL;
	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		return begin_wait(switches, *origin, is_preempted ? STATE_PREEMPTED : STATE_BLOCKED,
				  NOTE_WAIT_NOT_SAMPLED);
	*ret = thread && wait_end(&thread->wait, origin->time_ns, origin);
	return NULL;
}

struct error *switches_take_idle(struct switches *switches, const struct sample *origin)
{
	return begin_wait(switches, *origin, STATE_BLOCKED, NOTE_WAITING_FROM_START);
}

struct error *switches_take_exit(struct switches *switches, u32 tid)
{
	struct thread_history *thread;

	TRY(history_of(switches->history, tid, &thread));
	thread->wait.has_exited = true;
	return NULL;
}

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const u32 *)right, *(const u32 *)left);
}

struct error *switches_end(struct switches *switches)
{
	table_for_each(slot, &switches->history->threads) {
		const struct thread_history *thread = slot->pointer;

		if (thread->wait.is_open)
			TRY(vec_push(&switches->open_at_end, slot->key));
	}
	vec_sort(&switches->open_at_end, compare_descending);
	return NULL;
}

bool switches_close_next(struct switches *switches, u64 end_ns, struct sample *ret)
{
	u32_vec *open = &switches->open_at_end;

	while (open->count) {
		struct thread_history *thread =
			table_pointer(&switches->history->threads, open->items[--open->count]);

		if (wait_end(&thread->wait, end_ns, ret))
			return true;
	}
	return false;
}
