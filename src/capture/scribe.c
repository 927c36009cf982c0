#include "capture/scribe.h"

#include "base/file.h"
#include "base/system.h"
#include "capture/flight.h"
#include "capture/passers.h"
#include "capture/task_log.h"
#include "capture/tracker.h"
#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

/* Beyond this size, readers with little to say are asked to speak up so that the round can end. */
#define LARGE_ROUND (2 * MIB)

/* A recording that ends sooner is not held up by the kernel's symbols. */
#define KALLSYMS_DELAY_NS (100 * NS_PER_MS)

/* All times are on CLOCK_MONOTONIC. */
struct scribe {
	struct scribe_options options;
	struct tracker *tracker;
	struct task_log *log;  /* only if files have to begin in the middle, or list idle threads */
	struct flight *flight; /* or else: */
	struct volume *volume;

	pthread_t thread;
	bool has_thread;
	int done_fd;
	struct error *err;
	struct recorder_totals totals;

	/* Requests from other threads; 0 for none. */
	_Atomic u64 rotate_at_ns, began_ns, paused_ns;

	u64_vec complete_until_ns; /* for each reader */
	u32 readers_done;
	u64 round_began_ns, round_bytes;
	u64 checkpoint_at_ns;
	u64 opening_bytes; /* of the current file */
	bool has_begun;
};

/* The time up to which all records have been seen. */
static u64 watermark(const struct scribe *scribe)
{
	u64 lowest = UINT64_MAX;

	vec_for_each(until_ns, &scribe->complete_until_ns)
		lowest = MIN(lowest, *until_ns);
	return lowest;
}

/* A round may end once every reader has emptied its rings since the one before ended. */
static void count_round(struct scribe *scribe, struct parcel *parcel)
{
	bool was_small = scribe->round_bytes < LARGE_ROUND;

	scribe->complete_until_ns.items[parcel->reader] =
		parcel->is_last ? UINT64_MAX : parcel->complete_until_ns;
	scribe->readers_done += parcel->is_last;
	scribe->round_bytes += parcel->sideband.size + parcel->samples.size;
	parcel->ends_round = watermark(scribe) >= scribe->round_began_ns;
	if (parcel->ends_round) {
		scribe->round_began_ns = parcel->submitted_ns;
		scribe->round_bytes = 0;
	} else if (was_small && scribe->round_bytes >= LARGE_ROUND) {
		readers_poke(scribe->options.readers);
	}
}

static bool is_wall(const struct scribe *scribe)
{
	return scribe->options.plan.info->flags & RECORDING_WALL;
}

static struct error *note_beginning(struct scribe *scribe, struct parcel *parcel)
{
	const struct recorder_options *options = scribe->options.recorder;
	bool begins_with_exec = options->target->kind == TARGET_COMMAND && !options->starts_paused;
	u64 began_ns = scribe->began_ns;

	if (scribe->has_begun || !began_ns)
		return NULL;
	scribe->has_begun = true;
	span_write_begin(scribe->options.plan.info, began_ns, &parcel->sideband);
	if (is_wall(scribe) && !begins_with_exec)
		TRY(task_log_write_idle(scribe->log, true, &parcel->sideband));
	return sink_flush(&parcel->sideband);
}

static struct error *store(struct scribe *scribe, const struct parcel *parcel)
{
	if (scribe->log)
		TRY(task_log_add(scribe->log, parcel));
	if (scribe->flight)
		return flight_add(scribe->flight, parcel);
	TRY(volume_add(scribe->volume, parcel));
	if (parcel->submitted_ns < scribe->checkpoint_at_ns)
		return NULL;
	scribe->checkpoint_at_ns =
		parcel->submitted_ns + scribe->options.recorder->flush_ns * 3 / 4;
	return volume_checkpoint(scribe->volume);
}

static struct error *end_file(struct scribe *scribe, u64 end_ns, enum file_ending ending)
{
	SCOPED(volume_drop) struct volume *volume = STEAL(scribe->volume);
	u64 paused_ns = scribe->paused_ns;

	TRY(tracker_keep_jit_files(scribe->tracker));
	if (scribe->flight) {
		TRY(volume_open(&scribe->options.plan, &volume));
		TRY(flight_write(scribe->flight, volume));
	}
	return volume_close(volume, paused_ns ? MIN(paused_ns, end_ns) : end_ns, ending,
			    &scribe->totals);
}

static struct error *rotate(struct scribe *scribe, u64 at_ns)
{
	SCOPED(sink_free) struct sink start = { 0 };

	TRY(end_file(scribe, at_ns, FILE_ROTATED));
	if (scribe->flight)
		return NULL;
	TRY(volume_open(&scribe->options.plan, &scribe->volume));
	TRY(task_log_write(scribe->log, &start));
	/* While sampling is paused, the file's span begins only when it resumes. */
	scribe->has_begun &= !scribe->paused_ns;
	if (scribe->has_begun)
		span_write_begin(scribe->options.plan.info, at_ns, &start);
	if (scribe->has_begun && is_wall(scribe))
		TRY(task_log_write_idle(scribe->log, false, &start));
	TRY(sink_flush(&start));
	TRY(volume_add_sideband(scribe->volume, &start));
	TRY(volume_checkpoint(scribe->volume));
	scribe->opening_bytes = volume_size(scribe->volume);
	return NULL;
}

static struct error *rotate_if_due(struct scribe *scribe, const struct parcel *parcel)
{
	u64 size_limit = scribe->options.recorder->rotate_bytes, asked_ns = scribe->rotate_at_ns;

	if (scribe->readers_done)
		return NULL;
	if (asked_ns && watermark(scribe) >= asked_ns) {
		atomic_compare_exchange_strong(&scribe->rotate_at_ns, &asked_ns, 0);
		return rotate(scribe, parcel->submitted_ns);
	}
	if (!size_limit || !scribe->volume || volume_size(scribe->volume) < size_limit)
		return NULL;
	/* A file's opening records alone may exceed the limit. */
	if (parcel->tally.samples ||
	    volume_size(scribe->volume) - scribe->opening_bytes > size_limit / 2)
		return rotate(scribe, parcel->submitted_ns);
	return NULL;
}

static struct error *keep_kallsyms_if_due(struct scribe *scribe, const struct parcel *parcel)
{
	if (!scribe->options.keeps_kallsyms || !scribe->has_begun ||
	    parcel->submitted_ns < scribe->began_ns + KALLSYMS_DELAY_NS)
		return NULL;
	scribe->options.keeps_kallsyms = false;
	return keeper_add_kallsyms(scribe->options.keeper);
}

static struct error *take(struct scribe *scribe, struct parcel *parcel)
{
	count_round(scribe, parcel);
	if (scribe->options.removes_passers)
		TRY(passers_remove(scribe->options.plan.info, parcel));
	TRY(tracker_digest(scribe->tracker, parcel));
	TRY(note_beginning(scribe, parcel));
	TRY(store(scribe, parcel));
	TRY(keep_kallsyms_if_due(scribe, parcel));
	return rotate_if_due(scribe, parcel);
}

static bool is_at_size_limit(const struct scribe *scribe)
{
	u64 limit = scribe->options.recorder->max_bytes;

	return limit && scribe->volume &&
	       scribe->totals.bytes + volume_size(scribe->volume) >= limit;
}

static struct error *write_parcels(struct scribe *scribe)
{
	struct parcel_queue *queue = scribe->options.queue;
	u64 end_ns = 0;

	while (scribe->readers_done < scribe->options.reader_count &&
	       !scribe->totals.reached_max_bytes) {
		struct parcel *parcel = parcel_queue_pop(queue);
		struct error *err;

		if (!parcel)
			return parcel_queue_take_error(queue);
		end_ns = parcel->submitted_ns;
		err = take(scribe, parcel);
		parcel_queue_recycle(queue, parcel);
		TRY(err);
		scribe->totals.reached_max_bytes = is_at_size_limit(scribe);
	}
	return end_file(scribe, end_ns, FILE_LAST);
}

static void *run(void *argument)
{
	struct scribe *scribe = argument;

	scribe->err = write_parcels(scribe);
	volume_destroy(STEAL(scribe->volume));
	if (scribe->options.keeper) {
		keeper_skip_kallsyms(scribe->options.keeper);
		keeper_await(scribe->options.keeper);
	}
	eventfd_write(scribe->done_fd, 1);
	return NULL;
}

static struct error *open_store(struct scribe *scribe)
{
	const struct recorder_options *options = scribe->options.recorder;
	const struct volume_plan *plan = &scribe->options.plan;

	if (is_wall(scribe) || (options->rotates && !options->keep_last_ns))
		TRY(task_log_create(plan->info, 0, &scribe->log));
	if (options->keep_last_ns)
		return flight_create(plan, options->keep_last_ns, options->keep_bytes,
				     options->notes, &scribe->flight);
	return volume_open(plan, &scribe->volume);
}

static struct error *describe_target(struct scribe *scribe)
{
	SCOPED(parcel_drop) struct parcel *parcel = calloc(1, sizeof(*parcel));

	if (!parcel)
		return error_no_memory();
	parcel->submitted_ns = clock_ns(CLOCK_MONOTONIC);
	parcel->ends_round = true;
	TRY(tracker_describe(scribe->tracker, scribe->options.recorder->target, &parcel->sideband));
	return store(scribe, parcel);
}

struct error *scribe_start(const struct scribe_options *options, struct scribe **ret)
{
	SCOPED(scribe_drop) struct scribe *scribe = calloc(1, sizeof(*scribe));

	if (!scribe)
		return error_no_memory();
	scribe->options = *options;
	scribe->done_fd = eventfd(0, EFD_CLOEXEC);
	if (scribe->done_fd < 0)
		return error_os(errno, "cannot create an eventfd");
	TRY(vec_extend_to(&scribe->complete_until_ns, options->reader_count));
	TRY(tracker_create(options->plan.info, options->keeper, options->recorder->notes,
			   &scribe->tracker));
	TRY(open_store(scribe));
	TRY(describe_target(scribe));
	TRY(thread_start(&scribe->thread, "cprof-write", run, scribe));
	scribe->has_thread = true;
	*ret = STEAL(scribe);
	return NULL;
}

void scribe_destroy(struct scribe *scribe)
{
	if (!scribe)
		return;
	parcel_queue_close(scribe->options.queue, NULL);
	if (scribe->has_thread)
		pthread_join(scribe->thread, NULL);
	volume_destroy(scribe->volume);
	flight_destroy(scribe->flight);
	task_log_destroy(scribe->log);
	tracker_destroy(scribe->tracker);
	vec_free(&scribe->complete_until_ns);
	error_free(scribe->err);
	fd_drop(&scribe->done_fd);
	free(scribe);
}

void scribe_note_sampling(struct scribe *scribe, bool is_on)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);

	if (is_on)
		scribe->began_ns = now_ns;
	scribe->paused_ns = is_on ? 0 : now_ns;
}

void scribe_rotate(struct scribe *scribe)
{
	scribe->rotate_at_ns = clock_ns(CLOCK_MONOTONIC);
	readers_poke(scribe->options.readers);
}

int scribe_fd(const struct scribe *scribe)
{
	return scribe->done_fd;
}

struct error *scribe_finish(struct scribe *scribe, struct recorder_totals *totals)
{
	if (scribe->has_thread)
		pthread_join(scribe->thread, NULL);
	scribe->has_thread = false;
	*totals = scribe->totals;
	return STEAL(scribe->err);
}
