#include "capture/sieve.h"

#include "base/hash.h"
#include "perfdata/private.h"
#include "perfdata/record.h"

#define HELD_STACKS_LIMIT (8 * MIB)
#define TWINS_LIMIT 65536

/* Twins take turns, so an event that misses this many is gone: its thread's id has been reused. */
#define TWIN_MISSES_LIMIT 8
#define TWIN_MISS_BITS 4

/* Each thread, event and CPU keeps to the first descriptor that it is seen with. */
static struct error *check_twin(struct sieve *sieve, const struct ring *ring,
				const struct record *record, bool *is_twin)
{
	/* Switches are the same whichever event reports them. */
	u64 source = record->type == PERF_RECORD_SAMPLE ? 1 + record->event->index : 0;
	u64 key = hash_u64(source << 32 | ring->cpu) + record->origin.tid;
	u64 chosen = record->origin.id << TWIN_MISS_BITS;
	struct table_slot *slot;

	if (sieve->twins.count > TWINS_LIMIT)
		table_free(&sieve->twins);
	TRY(table_slot(&sieve->twins, key, &slot));
	*is_twin = slot->number && slot->number >> TWIN_MISS_BITS != record->origin.id &&
		   slot->number % (1 << TWIN_MISS_BITS) < TWIN_MISSES_LIMIT;
	slot->number = *is_twin ? slot->number + 1 : chosen;
	return NULL;
}

/* The bytes beyond the filled part of a stack copy are whatever the ring held before. */
static void copy_sample(const struct perf_event_header *header, const struct sample_record *sample,
			u64 filled, struct sink *out)
{
	const u8 *bytes = (const u8 *)header, *rest;
	u64 capacity = align_up(filled, sizeof(u64));
	size_t begin = out->size;

	if (!sample->stack_capacity) {
		sink_write(out, header, header->size);
		return;
	}
	if (!sink_room(out, header->size))
		return;
	rest = sample->stack + sample->stack_capacity + sizeof(u64);
	sink_write(out, bytes, sample->stack - sizeof(u64) - bytes);
	sink_u64(out, capacity);
	if (capacity) {
		sink_write(out, sample->stack, filled);
		sink_repeat(out, 0, capacity - filled);
		sink_u64(out, filled);
	}
	sink_write(out, rest, bytes + header->size - rest);
	((struct perf_event_header *)(out->data + begin))->size = out->size - begin;
}

static void count_dropped(struct sieve *sieve, struct batch *batch)
{
	batch->tally.dropped++;
	batch->tally.lost++;
	sieve->lost_unwritten++;
}

static struct error *note_sampled(struct batch *batch, const struct record *record)
{
	struct tally *tally = &batch->tally;
	u32_vec *pids = &batch->pids;
	u64 time_ns = record->origin.time_ns;

	if (!tally->first_sample_ns || time_ns < tally->first_sample_ns)
		tally->first_sample_ns = time_ns;
	tally->last_sample_ns = MAX(tally->last_sample_ns, time_ns);
	if (pids->count && pids->items[pids->count - 1] == record->origin.pid)
		return NULL;
	return vec_push(pids, record->origin.pid);
}

static struct error *take_wait(struct sieve *sieve, const struct perf_event_header *header,
			       const struct record *record, u64 filled, struct batch *batch)
{
	struct sink *out;

	TRY(thinning_offer(&sieve->thinning, record->origin.tid, record->origin.time_ns,
			   &batch->samples, &out));
	if (out)
		copy_sample(header, &record->sample, filled, out);
	if (out && out != &batch->samples)
		sieve->thinning.held_bytes += out->size;
	return NULL;
}

static struct error *take_sample(struct sieve *sieve, const struct ring *ring,
				 const struct perf_event_header *header,
				 const struct record *record, enum pressure_level pressure,
				 struct batch *batch)
{
	u64 filled = record->sample.stack_size;
	bool is_wait = ring->kind == RING_WAITS;

	/* A CPU's idle task leaves it all the time, but waits for nothing. */
	if (is_wait && !record->origin.tid)
		return NULL;
	if (pressure >= PRESSURE_DROP) {
		if (is_wait)
			batch->tally.thinned++;
		else
			count_dropped(sieve, batch);
		return NULL;
	}
	if (pressure == PRESSURE_SHORTEN && filled > SHORT_STACK_SIZE) {
		filled = SHORT_STACK_SIZE;
		batch->tally.shortened++;
	}
	TRY(note_sampled(batch, record));
	if (is_wait)
		return take_wait(sieve, header, record, filled, batch);
	copy_sample(header, &record->sample, filled, &batch->samples);
	batch->tally.samples++;
	return NULL;
}

static bool is_switch(const struct record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static void take_other(struct ring *ring, const struct perf_event_header *header,
		       const struct record *record, struct batch *batch)
{
	if (record->type == PERF_RECORD_LOST) {
		ring->lost_reported += record->lost.count;
		if (ring->kind == RING_WAITS) {
			batch->tally.thinned += record->lost.count;
			return;
		}
		batch->tally.lost += record->lost.count;
	}
	batch->tally.throttles += record->type == PERF_RECORD_THROTTLE;
	sink_write(&batch->samples, header, header->size);
}

static struct error *take(struct sieve *sieve, struct ring *ring,
			  const struct perf_event_header *header, enum pressure_level pressure,
			  struct batch *batch)
{
	struct record record;
	bool is_sample = header->type == PERF_RECORD_SAMPLE, is_twin = false;

	if (!record_decode(sieve->info, (const u8 *)header, false, &record)) {
		if (is_sample)
			count_dropped(sieve, batch);
		return NULL;
	}
	sieve->newest_ns = MAX(sieve->newest_ns, record.origin.time_ns);
	if (is_sample || is_switch(&record)) {
		bool leaves = !is_sample && (record.misc & PERF_RECORD_MISC_SWITCH_OUT);

		ring->running_tid = leaves ? 0 : record.origin.tid;
		if (sieve->drops_twins)
			TRY(check_twin(sieve, ring, &record, &is_twin));
	}
	if (is_twin)
		return NULL;
	if (is_sample)
		return take_sample(sieve, ring, header, &record, pressure, batch);
	take_other(ring, header, &record, batch);
	return NULL;
}

struct error *sieve_drain(struct sieve *sieve, struct ring *ring, enum pressure_level pressure,
			  struct batch *batch, bool *is_full)
{
	const struct perf_event_header *header;

	*is_full = false;
	while (!*is_full && (header = ring_next(ring, sieve->scratch))) {
		TRY(take(sieve, ring, header, pressure, batch));
		*is_full = batch->samples.size >= BATCH_SIZE ||
			   sieve->thinning.held_bytes >= HELD_STACKS_LIMIT;
	}
	return NULL;
}

void sieve_settle(struct sieve *sieve, struct ring *ring, struct batch *batch)
{
	u64 count = ring->lost_in_all - MIN(ring->lost_reported, ring->lost_in_all);

	ring->lost_reported += count;
	if (ring->kind == RING_WAITS) {
		batch->tally.thinned += count;
	} else {
		batch->tally.lost += count;
		sieve->lost_unwritten += count;
	}
}

static void write_lost(struct sieve *sieve, struct sink *out)
{
	const struct event_info *event = sieve->info->events.items[0];
	u64 id = event->ids.count ? event->ids.items[0] : 0;
	struct record lost = {
		.type = PERF_RECORD_LOST,
		.origin = { .time_ns = sieve->newest_ns, .id = id },
		.lost = { id, sieve->lost_unwritten },
	};

	record_encode(&event->attr, &lost, out);
	sieve->lost_unwritten = 0;
}

struct error *sieve_seal(struct sieve *sieve, struct batch *batch)
{
	struct thinning *thinning = &sieve->thinning;
	struct tally *tally = &batch->tally;

	TRY(thinning_flush(thinning, &batch->samples));
	tally->samples += thinning->kept;
	tally->thinned += thinning->thinned;
	thinning->kept = thinning->thinned = 0;
	if (sieve->lost_unwritten)
		write_lost(sieve, &batch->samples);
	if (tally->dropped || tally->shortened || tally->thinned) {
		struct private_record record = {
			.kind = PRIVATE_PRESSURE,
			.pressure = { tally->dropped, tally->shortened, tally->thinned },
		};

		private_encode(&record, &batch->samples);
	}
	return sink_flush(&batch->samples);
}

void sieve_free(struct sieve *sieve)
{
	table_free(&sieve->twins);
	thinning_free(&sieve->thinning);
}
