#include "capture/parcel.h"

#include <pthread.h>
#include <stdatomic.h>

/* Spare parcels save page faults, but they count as memory. */
#define SPARE_PART_OF_BUDGET 4

struct parcel_queue {
	pthread_mutex_t lock;
	pthread_cond_t has_ready, has_unclaimed;
	struct parcel *first, *last, *unclaimed, *spare;
	size_t budget, spare_bytes;
	atomic_size_t bytes;
	bool compresses, is_closed;
	struct error *err;
};

void sample_tally_add(struct sample_tally *sum, const struct sample_tally *part)
{
	sum->samples += part->samples;
	sum->lost += part->lost;
	sum->dropped += part->dropped;
	sum->shortened += part->shortened;
	sum->thinned += part->thinned;
	sum->throttles += part->throttles;
	sum->sideband_lost += part->sideband_lost;
	if (part->first_sample_ns &&
	    (!sum->first_sample_ns || part->first_sample_ns < sum->first_sample_ns))
		sum->first_sample_ns = part->first_sample_ns;
	sum->last_sample_ns = MAX(sum->last_sample_ns, part->last_sample_ns);
}

void parcel_destroy(struct parcel *parcel)
{
	if (!parcel)
		return;
	sink_free(&parcel->sideband);
	sink_free(&parcel->samples);
	sink_free(&parcel->frames);
	vec_free(&parcel->pids);
	vec_free(&parcel->running);
	free(parcel);
}

static size_t parcel_memory(const struct parcel *parcel)
{
	return sizeof(*parcel) + parcel->sideband.capacity + parcel->samples.capacity +
	       parcel->frames.capacity;
}

static void destroy_list(struct parcel *parcel)
{
	while (parcel) {
		struct parcel *next = parcel->next;

		parcel_destroy(parcel);
		parcel = next;
	}
}

struct error *parcel_queue_create(size_t budget, bool compresses, struct parcel_queue **ret)
{
	struct parcel_queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return error_no_memory();
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->has_ready, NULL);
	pthread_cond_init(&queue->has_unclaimed, NULL);
	queue->budget = budget;
	queue->compresses = compresses;
	*ret = queue;
	return NULL;
}

void parcel_queue_destroy(struct parcel_queue *queue)
{
	if (!queue)
		return;
	destroy_list(queue->first);
	destroy_list(queue->spare);
	error_free(queue->err);
	pthread_cond_destroy(&queue->has_ready);
	pthread_cond_destroy(&queue->has_unclaimed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

enum pressure_level parcel_queue_pressure(struct parcel_queue *queue)
{
	size_t bytes = atomic_load_explicit(&queue->bytes, memory_order_relaxed);

	if (bytes >= queue->budget * 2)
		return PRESSURE_FULL;
	if (bytes >= queue->budget)
		return PRESSURE_DROP;
	return bytes >= queue->budget / 2 ? PRESSURE_SHORTEN : PRESSURE_NONE;
}

struct parcel *parcel_queue_fresh(struct parcel_queue *queue)
{
	struct parcel *parcel;

	pthread_mutex_lock(&queue->lock);
	parcel = queue->spare;
	if (parcel) {
		queue->spare = STEAL(parcel->next);
		queue->spare_bytes -= parcel_memory(parcel);
	}
	pthread_mutex_unlock(&queue->lock);
	return parcel ? parcel : calloc(1, sizeof(*parcel));
}

void parcel_queue_push(struct parcel_queue *queue, struct parcel *parcel)
{
	/* Memory that was never written to is not resident, so the contents are what counts. */
	parcel->charged = sizeof(*parcel) + parcel->sideband.size + parcel->samples.size;
	parcel->is_ready = !queue->compresses;
	queue->bytes += parcel->charged;

	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = parcel;
	queue->last = parcel;
	if (queue->compresses && !queue->unclaimed)
		queue->unclaimed = parcel;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(queue->compresses ? &queue->has_unclaimed : &queue->has_ready);
}

struct parcel *parcel_queue_claim(struct parcel_queue *queue)
{
	struct parcel *parcel = NULL;

	pthread_mutex_lock(&queue->lock);
	while (!queue->unclaimed && !queue->is_closed)
		pthread_cond_wait(&queue->has_unclaimed, &queue->lock);
	if (!queue->is_closed) {
		parcel = queue->unclaimed;
		queue->unclaimed = parcel->next;
	}
	pthread_mutex_unlock(&queue->lock);
	return parcel;
}

void parcel_queue_mark_ready(struct parcel_queue *queue, struct parcel *parcel)
{
	pthread_mutex_lock(&queue->lock);
	parcel->is_ready = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->has_ready);
}

struct parcel *parcel_queue_pop(struct parcel_queue *queue)
{
	struct parcel *parcel = NULL;

	pthread_mutex_lock(&queue->lock);
	while (!(queue->first && queue->first->is_ready) && !queue->is_closed)
		pthread_cond_wait(&queue->has_ready, &queue->lock);
	if (!queue->is_closed) {
		parcel = queue->first;
		queue->first = STEAL(parcel->next);
	}
	pthread_mutex_unlock(&queue->lock);
	return parcel;
}

static void parcel_clear(struct parcel *parcel)
{
	parcel->sideband.size = parcel->samples.size = parcel->frames.size = 0;
	parcel->pids.count = parcel->running.count = 0;
	parcel->tally = (struct sample_tally){ 0 };
}

void parcel_queue_recycle(struct parcel_queue *queue, struct parcel *parcel)
{
	queue->bytes -= parcel->charged;
	parcel_clear(parcel);
	pthread_mutex_lock(&queue->lock);
	if (queue->spare_bytes < queue->budget / SPARE_PART_OF_BUDGET) {
		queue->spare_bytes += parcel_memory(parcel);
		parcel->next = queue->spare;
		queue->spare = STEAL(parcel);
	}
	pthread_mutex_unlock(&queue->lock);
	parcel_destroy(parcel);
}

void parcel_queue_close(struct parcel_queue *queue, struct error *err)
{
	pthread_mutex_lock(&queue->lock);
	queue->is_closed = true;
	queue->err = error_first(queue->err, err);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->has_ready);
	pthread_cond_broadcast(&queue->has_unclaimed);
}

struct error *parcel_queue_take_error(struct parcel_queue *queue)
{
	struct error *err;

	pthread_mutex_lock(&queue->lock);
	err = STEAL(queue->err);
	pthread_mutex_unlock(&queue->lock);
	return err;
}
