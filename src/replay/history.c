#include "replay/history.h"

/* The unwinder reads a little beyond the outermost frame's stack pointer. */
#define COPY_MARGIN 64

/* These stay in the processor's cache. */
#define RECENT_NODES 8192

/* Forgetting makes every thread's next stack new from its root, which must be worth it. */
#define NODES_PER_RESTORED 4

static void destroy_thread(struct thread_history *thread)
{
	if (thread)
		trails_free(&thread->trails);
	free(thread);
}

void history_free(struct history *history)
{
	table_for_each(slot, &history->threads)
		destroy_thread(slot->pointer);
	table_free(&history->threads);
}

struct error *history_of(struct history *history, u32 tid, struct thread_history **ret)
{
	SCOPED(memory_drop) struct thread_history *fresh = NULL;

	*ret = table_pointer(&history->threads, tid);
	if (*ret)
		return NULL;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return error_no_memory();
	TRY(table_set_pointer(&history->threads, tid, fresh));
	*ret = STEAL(fresh);
	return NULL;
}

void history_forget(struct history *history, u32 tid)
{
	destroy_thread(table_pointer(&history->threads, tid));
	table_remove(&history->threads, tid);
}

/* Only the frames that differ from the thread's previous stack are looked up. */
static struct error *store_trail(struct stacks *stacks, struct trail *trail, u32 *ret)
{
	struct trail_frame *frames = trail->frames.items;

	*ret = trail->tagged ? frames[trail->tagged - 1].tag : EMPTY_STACK;
	for (; trail->tagged < trail->frames.count; trail->tagged++) {
		TRY(stacks_push(stacks, *ret, &frames[trail->tagged].frame, ret));
		frames[trail->tagged].tag = *ret;
	}
	return NULL;
}

/* A copy that ends early, at a page that was not in memory, would gain nothing by being larger. */
static u32 copy_needed(const struct trails *trails, const struct record *record,
		       const struct frame *leaf)
{
	u64 depth = trails_depth_of(trails, leaf);

	if (record->sample.stack_size < record->event->attr.sample_stack_user / 2)
		return 0;
	return depth ? MIN(depth + COPY_MARGIN, UNKNOWN_DEPTH) : UNKNOWN_DEPTH;
}

struct error *history_add_stack(struct history *history, const struct batch_item *item,
				const struct frame *frames, struct sample *sample)
{
	const struct frame *user = frames + item->kernel_frames;
	struct thread_history *thread;
	struct trail *trail;

	TRY(history_of(history, sample->tid, &thread));
	TRY(trails_follow(&thread->trails, user, item->user_frames, history->may_join, &sample->end,
			  &trail));
	history->trail = trail;
	if (sample->end == STACK_CUT && item->user_frames && user->sp)
		sample->copy_needed = copy_needed(&thread->trails, &item->read.record, user);
	TRY(store_trail(history->stacks, trail, &sample->stack));
	for (size_t i = item->kernel_frames; i-- > 0;)
		TRY(stacks_push(history->stacks, sample->stack, &frames[i], &sample->stack));
	return NULL;
}

static struct error *copy_stack(const struct stacks *old, struct stacks *fresh, u32 *stack)
{
	SCOPED(vec_free) u32_vec locations = { 0 };

	for (; *stack != EMPTY_STACK; *stack = old->nodes.items[*stack].parent)
		TRY(vec_push(&locations, old->nodes.items[*stack].location));
	while (locations.count)
		TRY(stacks_add_node(fresh, *stack, locations.items[--locations.count], stack));
	return NULL;
}

bool history_has_old_stacks(const struct history *history)
{
	return history->stacks->nodes.count >=
	       RECENT_NODES + history->nodes_to_restore * NODES_PER_RESTORED;
}

struct error *history_forget_stacks(struct history *history)
{
	SCOPED(stacks_free) struct stacks fresh = { 0 };

	TRY(stacks_init(&fresh));
	TRY(vec_reserve(&fresh.nodes, 2 * RECENT_NODES));
	history->nodes_to_restore = 0;
	table_for_each(slot, &history->threads) {
		struct thread_history *thread = slot->pointer;

		history->nodes_to_restore += 1 + thread->trails.anchored.frames.count +
					     thread->trails.loose.frames.count;
		thread->trails.anchored.tagged = thread->trails.loose.tagged = 0;
		if (thread->wait.is_open || thread->wait.has_stack)
			TRY(copy_stack(history->stacks, &fresh, &thread->wait.sample.stack));
	}
	history->nodes_to_restore += fresh.nodes.count;
	vec_free(&history->stacks->nodes);
	history->stacks->nodes = fresh.nodes;
	memset(&fresh.nodes, 0, sizeof(fresh.nodes));
	return NULL;
}
