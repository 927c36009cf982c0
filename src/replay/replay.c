#include "replay/replay.h"

#include "base/system.h"
#include "replay/packed.h"
#include "replay/pipeline.h"
#include "replay/switches.h"
#include <unistd.h>

/* Reading and ordering take one thread at a time, so more than these only wait. */
#define USEFUL_THREADS 8

/* Most recordings need no more. Room that is never touched costs nothing, and growing does. */
#define USUAL_LOCATIONS 65536

struct replay {
	struct replay_options options;
	const struct recording_info *info;
	bool shows_waits;
	atomic_bool servers_are_down;

	struct modules modules;
	struct intake intake;
	struct pipeline *pipeline;
	struct batch *batch;
	size_t next_item;
	const struct batch_item *item; /* of the current step */

	struct stacks stacks;
	struct history history;
	struct switches switches;
	struct replay_totals totals;
	u64 lost_by_counter; /* what perf appends at the end, which repeats the LOST records */
	u64 latest_ns;

	struct modules packed_modules;
	struct name_reader names;
	enum stack_end packed_end;
	u32 packed_copy_needed;

	bool has_ended;
	struct error *damage;
};

static struct error *start(struct replay *replay)
{
	struct replay_options *options = &replay->options;

	TRY(reader_open(&options->input, &replay->intake.reader));
	replay->info = reader_info(replay->intake.reader);
	replay->shows_waits = (replay->info->flags & RECORDING_WALL) && !options->keep_switches;
	replay->modules = (struct modules){
		.info = replay->info,
		.search = &options->search,
		.recorded_at_ns = reader_file(replay->intake.reader)->modified_at_ns,
	};
	replay->packed_modules = replay->modules;
	replay->intake.tasks.modules = &replay->modules;
	replay->history =
		(struct history){ .stacks = &replay->stacks, .may_join = !options->no_join };
	replay->names = (struct name_reader){ .modules = &replay->packed_modules,
					      .stacks = &replay->stacks };
	options->search.servers_are_down = &replay->servers_are_down;
	if (!options->threads)
		options->threads = MIN(cpus_usable(), USEFUL_THREADS);
	TRY(modules_init(&replay->modules));
	replay->switches = (struct switches){ .history = &replay->history,
					      .event = replay->info->events.items[0],
					      .note = replay->modules.note };
	TRY(stacks_init(&replay->stacks));
	TRY(vec_reserve(&replay->stacks.locations, USUAL_LOCATIONS));
	return pipeline_create(&replay->intake, MIN(options->threads, PIPELINE_MAX_THREADS),
			       &replay->pipeline);
}

struct error *replay_open(const struct replay_options *options, struct replay **ret)
{
	SCOPED(replay_drop) struct replay *replay = calloc(1, sizeof(*replay));

	if (!replay) {
		if (options->input.fd > 0)
			close(options->input.fd);
		return error_no_memory();
	}
	replay->options = *options;
	TRY(start(replay));
	*ret = STEAL(replay);
	return NULL;
}

void replay_destroy(struct replay *replay)
{
	if (!replay)
		return;
	pipeline_destroy(replay->pipeline);
	error_free(replay->damage);
	switches_free(&replay->switches);
	name_reader_free(&replay->names);
	history_free(&replay->history);
	stacks_free(&replay->stacks);
	intake_free(&replay->intake);
	modules_free(&replay->packed_modules);
	modules_free(&replay->modules);
	reader_destroy(replay->intake.reader);
	free(replay);
}

static void resolve_packed(const struct replay *replay, const struct batch_item *item,
			   struct frame *frames, struct sample *sample)
{
	for (size_t i = 0; i < item->kernel_frames + item->user_frames; i++) {
		struct chain_address address = {
			.addr = frames[i].runtime_addr + frames[i].is_chained,
			.pid = i < item->kernel_frames ? UNKNOWN_PID : sample->pid,
			.is_first = i == 0 || i == item->kernel_frames,
		};

		name_reader_resolve(&replay->names, &address, &frames[i]);
	}
	sample->end = replay->packed_end;
	sample->copy_needed = replay->packed_copy_needed;
}

static struct error *take_sample(struct replay *replay, struct replay_step *step)
{
	const struct batch_item *item = replay->item;
	struct frame *frames = replay->batch->frames.items + item->first_frame;
	struct sample *sample = &step->sample;
	bool is_shown = true;

	sample->weight = step->record->sample.period;
	sample->end = item->end;
	if (replay->info->flags & RECORDING_PACKED)
		resolve_packed(replay, item, frames, sample);
	TRY(history_add_stack(&replay->history, item, frames, sample));
	if (replay->shows_waits)
		TRY(switches_take_sample(&replay->switches, sample,
					 event_takes_wait_stacks(replay->info, sample->event),
					 &is_shown));
	step->kind = is_shown ? REPLAY_SAMPLE : REPLAY_END;
	return NULL;
}

static struct error *take_switch(struct replay *replay, struct replay_step *step)
{
	bool ends_wait;

	TRY(switches_take_switch(&replay->switches, step->record->misc, &step->sample, &ends_wait));
	step->kind = ends_wait ? REPLAY_SAMPLE : REPLAY_RECORD;
	return NULL;
}

static void count_loss(struct replay *replay, const struct record *record)
{
	bool is_from_counter = record->type == PERF_RECORD_LOST_SAMPLES && !record->origin.time_ns;
	u64 *total = is_from_counter ? &replay->lost_by_counter : &replay->totals.lost;

	*total = add_saturating(*total, record->lost.count);
}

static struct error *take_record(struct replay *replay, struct replay_step *step)
{
	const struct record *record = step->record;

	step->kind = REPLAY_RECORD;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(replay, step);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return replay->shows_waits ? take_switch(replay, step) : NULL;
	case PERF_RECORD_EXIT:
		history_forget(&replay->history, record->tid);
		return replay->shows_waits ? switches_take_exit(&replay->switches, record->tid)
					   : NULL;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		/* One bit marks a name that comes from exec, and a fork that was made up. */
		if (!!(record->misc & PERF_RECORD_MISC_COMM_EXEC) ==
		    (record->type == PERF_RECORD_COMM))
			history_forget(&replay->history, record->tid);
		return NULL;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		count_loss(replay, record);
		return NULL;
	default:
		replay->totals.throttled += record->type == PERF_RECORD_THROTTLE;
		return NULL;
	}
}

static struct error *take_idle_thread(struct replay *replay, struct replay_step *step)
{
	struct sample *begin = &step->sample;

	begin->pid = step->private->idle_thread.pid;
	begin->tid = step->private->idle_thread.tid;
	begin->time_ns = replay->totals.span.begin_ns;
	if (!replay->shows_waits || !begin->time_ns)
		return NULL;
	return switches_take_idle(&replay->switches, begin);
}

static struct error *take_private(struct replay *replay, struct replay_step *step)
{
	const struct private_record *private = step->private;
	struct replay_totals *totals = &replay->totals;

	step->kind = REPLAY_PRIVATE;
	switch (private->kind) {
	case PRIVATE_PRESSURE:
		totals->pressure.dropped += private->pressure.dropped;
		totals->pressure.shortened += private->pressure.shortened;
		totals->pressure.thinned += private->pressure.thinned;
		return NULL;
	case PRIVATE_SPAN:
		totals->span.begin_ns = private->span.begin_ns ?: totals->span.begin_ns;
		totals->span.end_ns = private->span.end_ns ?: totals->span.end_ns;
		return NULL;
	case PRIVATE_STACK_END:
		replay->packed_end = private->stack_end.reason < STACK_END_COUNT
					     ? private->stack_end.reason
					     : STACK_NONE;
		replay->packed_copy_needed = private->stack_end.copy_needed;
		return NULL;
	case PRIVATE_IDLE_THREAD:
		return take_idle_thread(replay, step);
	case PRIVATE_ATTACHMENT:
		return name_reader_take(&replay->names, &private->attachment);
	default:
		return NULL;
	}
}

/* Leaves the step's kind at REPLAY_END if the item gives nothing to pass on. */
static struct error *take_item(struct replay *replay, struct replay_step *step)
{
	const struct batch_item *item = replay->item;
	const struct record *record = &item->read.record;

	*step = (struct replay_step){ .sample = { .cpu = UNKNOWN_CPU,
						  .comm = item->task.comm,
						  .process = item->task.process,
						  .cgroup = item->cgroup } };
	if (item->read.kind == ITEM_PAUSE) {
		step->kind = REPLAY_PAUSE;
		return NULL;
	}
	if (item->read.kind == ITEM_PRIVATE) {
		step->private = &item->read.private;
		return take_private(replay, step);
	}
	step->record = record;
	step->sample.event = record->event;
	step->sample.pid = record->origin.pid;
	step->sample.tid = record->origin.tid;
	step->sample.cpu = record->origin.cpu;
	step->sample.time_ns = record->origin.time_ns;
	replay->latest_ns = MAX(replay->latest_ns, record->origin.time_ns);
	return take_record(replay, step);
}

/* What came before the damage still counts. */
static struct error *stop_at_damage(struct replay *replay, struct error *err)
{
	if (!err || err->kind != ERROR_CORRUPT)
		return err;
	replay->damage = reader_blame(replay->intake.reader, &replay->item->read, err);
	replay->has_ended = true;
	pipeline_stop(replay->pipeline);
	return NULL;
}

static struct error *next_batch(struct replay *replay)
{
	if (replay->batch && replay->batch->is_last) {
		replay->has_ended = true;
		replay->damage = STEAL(replay->batch->damage);
		return switches_end(&replay->switches);
	}
	replay->next_item = 0;
	return pipeline_next(replay->pipeline, &replay->batch);
}

static void close_next_wait(struct replay *replay, struct replay_step *step)
{
	u64 end_ns = replay->totals.span.end_ns ?: replay->latest_ns;

	*step = (struct replay_step){ 0 };
	if (switches_close_next(&replay->switches, end_ns, &step->sample))
		step->kind = REPLAY_SAMPLE;
}

static void note_time(struct replay_totals *totals, const struct sample *sample)
{
	u64 length_ns = sample->state == STATE_RUNNING ? 0 : sample->weight;

	if (!totals->first_ns || sample->time_ns < totals->first_ns)
		totals->first_ns = sample->time_ns;
	totals->last_ns = MAX(totals->last_ns, sample->time_ns + length_ns);
}

/* The batch was made on another processor, as often as not. */
static void prefetch_ahead(const struct replay *replay)
{
	const struct batch *batch = replay->batch;
	const struct batch_item *next, *later;

	if (replay->next_item + 3 >= batch->items.count || !batch->frames.items)
		return;
	next = &batch->items.items[replay->next_item + 1];
	later = next + 1;
	prefetch(later + 1, sizeof(*later));
	prefetch(batch->frames.items + later->first_frame,
		 (later->kernel_frames + later->user_frames) * sizeof(struct frame));
	if (next->kernel_frames + next->user_frames)
		stacks_expect(&replay->stacks, batch->frames.items + next->first_frame,
			      next->kernel_frames + next->user_frames);
}

struct error *replay_next(struct replay *replay, struct replay_step *ret)
{
	ret->kind = REPLAY_END;
	while (ret->kind == REPLAY_END && !replay->has_ended) {
		if (replay->batch && replay->next_item < replay->batch->items.count) {
			prefetch_ahead(replay);
			replay->item = &replay->batch->items.items[replay->next_item++];
			TRY(stop_at_damage(replay, take_item(replay, ret)));
		} else {
			TRY(next_batch(replay));
		}
	}
	if (replay->has_ended)
		close_next_wait(replay, ret);
	if (ret->kind == REPLAY_SAMPLE)
		note_time(&replay->totals, &ret->sample);
	return NULL;
}

const struct recording_info *replay_info(const struct replay *replay)
{
	return replay->info;
}

const struct reader *replay_reader(const struct replay *replay)
{
	return replay->intake.reader;
}

struct stacks *replay_stacks(struct replay *replay)
{
	return &replay->stacks;
}

struct replay_totals replay_totals(const struct replay *replay)
{
	struct replay_totals totals = replay->totals;

	totals.lost = MAX(totals.lost, replay->lost_by_counter);
	return totals;
}

u32 replay_threads(const struct replay *replay)
{
	return replay->options.threads;
}

struct error *replay_take_damage(struct replay *replay)
{
	return error_first(STEAL(replay->damage), reader_take_damage(replay->intake.reader));
}

struct error *replay_locate(struct replay *replay, u64 runtime_addr, u32 *ret)
{
	struct frame frame;

	TRY(batch_item_locate(replay->item, &replay->modules, runtime_addr, &frame));
	return stacks_locate(&replay->stacks, &frame, ret);
}

struct error *replay_addresses(const struct replay *replay, u64_vec *ret, size_t *kernel_frames)
{
	const struct frame *kernel = replay->batch->frames.items + replay->item->first_frame;
	const struct trail *trail = replay->history.trail;

	ret->count = 0;
	*kernel_frames = replay->item->kernel_frames;
	for (size_t i = 0; i < replay->item->kernel_frames; i++)
		TRY(vec_push(ret, kernel[i].runtime_addr));
	for (size_t i = trail->frames.count; i-- > 0;)
		TRY(vec_push(ret, trail->frames.items[i].frame.runtime_addr));
	return NULL;
}

bool replay_has_old_stacks(const struct replay *replay)
{
	return history_has_old_stacks(&replay->history);
}

struct error *replay_forget_stacks(struct replay *replay)
{
	return history_forget_stacks(&replay->history);
}
