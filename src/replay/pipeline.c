#include "replay/pipeline.h"

#include "base/system.h"

/* Enough for each thread to go on while the caller is busy with a slow batch. */
#define SLOTS_PER_THREAD 3

struct slot {
	struct batch batch;
	bool is_ready;
};

struct worker {
	struct pipeline *pipeline;
	struct unwinder *unwinder;
	pthread_t thread;
	bool has_read; /* a block, which it had best parse while it is in its processor's cache */
};

struct pipeline {
	struct intake *intake;
	struct worker *workers; /* the first is the caller */
	u32 thread_count, started;
	struct slot *slots;
	size_t slot_count;
	struct read_ahead *ahead; /* or NULL */

	pthread_mutex_t lock; /* guards the rest, and is_ready */
	pthread_cond_t changed;
	/* Counts of batches, each at most the one before. */
	u64 filled;
	u64 walks_begun;
	u64 given;
	u64 released; /* the caller is done with them */
	bool is_filling, has_input_ended, should_stop;
};

static struct slot *slot_of(const struct pipeline *pipeline, u64 batch)
{
	return &pipeline->slots[batch % pipeline->slot_count];
}

/* Each of the three stages is called with the lock, and lets go of it while it works. */
static void read_block(struct pipeline *pipeline)
{
	pthread_mutex_unlock(&pipeline->lock);
	read_ahead_work(pipeline->ahead);
	pthread_mutex_lock(&pipeline->lock);
}

static void fill(struct pipeline *pipeline)
{
	struct batch *batch = &slot_of(pipeline, pipeline->filled)->batch;

	pipeline->is_filling = true;
	pthread_mutex_unlock(&pipeline->lock);
	batch->err = batch_fill(batch, pipeline->intake);
	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_filling = false;
	pipeline->has_input_ended = batch->err || batch->is_last;
	pipeline->filled++;
	pthread_cond_broadcast(&pipeline->changed);
}

/* Each thread sets up its own unwinder, so that none waits for the others' caches to be cleared. */
static struct error *walk_batch(struct pipeline *pipeline, struct worker *worker,
				struct batch *batch)
{
	if (!worker->unwinder)
		TRY(unwinder_create(worker - pipeline->workers, pipeline->thread_count,
				    &worker->unwinder));
	return batch_walk(batch, pipeline->intake->tasks.modules, worker->unwinder);
}

static void walk(struct pipeline *pipeline, struct worker *worker)
{
	struct slot *slot = slot_of(pipeline, pipeline->walks_begun++);
	struct batch *batch = &slot->batch;

	pthread_mutex_unlock(&pipeline->lock);
	if (!batch->err)
		batch->err = walk_batch(pipeline, worker, batch);
	pthread_mutex_lock(&pipeline->lock);
	slot->is_ready = true;
	pthread_cond_broadcast(&pipeline->changed);
}

/* Decompressing is the slowest stage and has a large state, so it stays with one thread. */
static bool is_decompressor(const struct pipeline *pipeline, const struct worker *worker)
{
	return reader_file(pipeline->intake->reader)->is_compressed &&
	       worker == &pipeline->workers[pipeline->started > 0];
}

static bool can_fill(const struct pipeline *pipeline, const struct worker *worker)
{
	const struct reader_file *file = reader_file(pipeline->intake->reader);

	if (pipeline->is_filling || pipeline->has_input_ended ||
	    pipeline->filled - pipeline->released == pipeline->slot_count)
		return false;
	/* Reading a pipe may block, which must not keep the caller from a batch that is on its way.
	 */
	if (file->is_live && worker == pipeline->workers && pipeline->filled > pipeline->given)
		return false;
	return !file->is_compressed || is_decompressor(pipeline, worker);
}

/* Does the stage that is most due, or else waits until one may be. */
static void take_turn(struct pipeline *pipeline, struct worker *worker)
{
	bool may_fill = can_fill(pipeline, worker);
	bool may_read = pipeline->ahead && !pipeline->has_input_ended &&
			read_ahead_has_work(pipeline->ahead);

	if (pipeline->walks_begun < pipeline->filled &&
	    !(may_fill && is_decompressor(pipeline, worker))) {
		walk(pipeline, worker);
	} else if (may_read && !(may_fill && worker->has_read)) {
		read_block(pipeline);
		worker->has_read = true;
	} else if (may_fill) {
		fill(pipeline);
		worker->has_read = false;
	} else {
		pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	}
}

static bool is_all_begun(const struct pipeline *pipeline)
{
	return pipeline->has_input_ended && pipeline->walks_begun == pipeline->filled;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pipeline *pipeline = worker->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->should_stop && !is_all_begun(pipeline))
		take_turn(pipeline, worker);
	pthread_mutex_unlock(&pipeline->lock);
	return NULL;
}

DEFINE_DROP(pipeline)

struct error *pipeline_create(struct intake *intake, u32 threads, struct pipeline **ret)
{
	SCOPED(pipeline_drop) struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
	size_t slot_count = threads > 1 ? threads * SLOTS_PER_THREAD : 1;

	if (!pipeline)
		return error_no_memory();
	pipeline->intake = intake;
	pipeline->workers = calloc(threads, sizeof(*pipeline->workers));
	pipeline->slots = calloc(slot_count, sizeof(*pipeline->slots));
	if (!pipeline->workers || !pipeline->slots)
		return error_no_memory();
	pipeline->thread_count = threads;
	pipeline->slot_count = slot_count;
	pipeline->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	if (threads > 1)
		TRY(reader_read_ahead(intake->reader, threads, &pipeline->ahead));
	for (u32 i = 0; i < threads; i++)
		pipeline->workers[i].pipeline = pipeline;
	*ret = STEAL(pipeline);
	return NULL;
}

void pipeline_stop(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->should_stop = true;
	pthread_cond_broadcast(&pipeline->changed);
	pthread_mutex_unlock(&pipeline->lock);
	for (u32 i = 1; i <= pipeline->started; i++)
		pthread_join(pipeline->workers[i].thread, NULL);
	pipeline->started = 0;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	pipeline_stop(pipeline);
	for (u32 i = 0; i < pipeline->thread_count; i++)
		unwinder_destroy(pipeline->workers[i].unwinder);
	for (size_t i = 0; i < pipeline->slot_count; i++)
		batch_free(&pipeline->slots[i].batch);
	free(pipeline->workers);
	free(pipeline->slots);
	free(pipeline);
}

/* Fewer threads than wanted are only slower. */
static void start_workers(struct pipeline *pipeline)
{
	while (pipeline->started + 1 < pipeline->thread_count) {
		struct worker *worker = &pipeline->workers[pipeline->started + 1];
		struct error *err = thread_start(&worker->thread, "unwind", work, worker);

		if (err) {
			error_free(err);
			return;
		}
		pipeline->started++;
	}
}

struct error *pipeline_next(struct pipeline *pipeline, struct batch **ret)
{
	struct slot *slot = slot_of(pipeline, pipeline->given);

	pthread_mutex_lock(&pipeline->lock);
	if (pipeline->given == 0)
		start_workers(pipeline);
	pipeline->released = pipeline->given;
	pthread_cond_broadcast(&pipeline->changed);
	while (!slot->is_ready)
		take_turn(pipeline, pipeline->workers);
	slot->is_ready = false;
	pipeline->given++;
	pthread_mutex_unlock(&pipeline->lock);
	*ret = &slot->batch;
	return STEAL(slot->batch.err);
}
