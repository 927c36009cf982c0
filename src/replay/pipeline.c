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
};

struct pipeline {
	struct intake *intake;
	struct worker *workers; /* the first is the caller */
	u32 thread_count, started;
	struct slot *slots;
	size_t slot_count;

	pthread_mutex_t lock; /* guards the rest, and is_ready */
	pthread_cond_t changed;
	u64 claimed;  /* batches that a thread has begun to fill */
	u64 released; /* batches that the caller is done with */
	u64 given;
	bool is_filling, has_input_ended, should_stop;
};

static bool can_fill(const struct pipeline *pipeline)
{
	return !pipeline->is_filling && !pipeline->has_input_ended &&
	       pipeline->claimed - pipeline->released < pipeline->slot_count;
}

/* Called with the lock, which it lets go of while it works. */
static void make_batch(struct pipeline *pipeline, struct unwinder *unwinder)
{
	struct slot *slot = &pipeline->slots[pipeline->claimed++ % pipeline->slot_count];
	struct batch *batch = &slot->batch;
	struct error *err;

	pipeline->is_filling = true;
	pthread_mutex_unlock(&pipeline->lock);
	err = batch_fill(batch, pipeline->intake);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_filling = false;
	pipeline->has_input_ended = err || batch->is_last;
	pthread_cond_broadcast(&pipeline->changed);
	pthread_mutex_unlock(&pipeline->lock);
	batch->err = err ? err : batch_walk(batch, pipeline->intake->tasks.modules, unwinder);

	pthread_mutex_lock(&pipeline->lock);
	slot->is_ready = true;
	pthread_cond_broadcast(&pipeline->changed);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pipeline *pipeline = worker->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->should_stop && !pipeline->has_input_ended) {
		if (can_fill(pipeline))
			make_batch(pipeline, worker->unwinder);
		else
			pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	}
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
	for (u32 i = 0; i < threads; i++) {
		pipeline->workers[i].pipeline = pipeline;
		TRY(unwinder_create(i, threads, &pipeline->workers[i].unwinder));
	}
	*ret = STEAL(pipeline);
	return NULL;
}

void pipeline_stop(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->should_stop = true;
	pthread_cond_broadcast(&pipeline->changed);
	pthread_mutex_unlock(&pipeline->lock);
	for (; pipeline->started; pipeline->started--)
		pthread_join(pipeline->workers[pipeline->started].thread, NULL);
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

/* Reading a pipe may block, which must not hold up a batch that is on its way. */
static bool should_help(const struct pipeline *pipeline)
{
	return can_fill(pipeline) && (pipeline->claimed == pipeline->given ||
				      !reader_file(pipeline->intake->reader)->is_live);
}

struct error *pipeline_next(struct pipeline *pipeline, struct batch **ret)
{
	struct slot *slot = &pipeline->slots[pipeline->given % pipeline->slot_count];

	if (pipeline->given == 0)
		start_workers(pipeline);
	pthread_mutex_lock(&pipeline->lock);
	pipeline->released = pipeline->given;
	pthread_cond_broadcast(&pipeline->changed);
	while (!slot->is_ready) {
		if (should_help(pipeline))
			make_batch(pipeline, pipeline->workers[0].unwinder);
		else
			pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	}
	slot->is_ready = false;
	pipeline->given++;
	pthread_mutex_unlock(&pipeline->lock);
	*ret = &slot->batch;
	return STEAL(slot->batch.err);
}
