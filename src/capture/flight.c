#include "capture/flight.h"

#include "base/text.h"
#include "capture/task_log.h"
#include "perfdata/writer_zstd.h"

struct flight {
	const struct volume_plan *plan;
	struct notes *notes;
	u64 duration_ns, max_bytes;
	struct compressor *compressor;
	struct sink frames;

	struct parcel *oldest, *newest;
	u64 bytes;
	struct task_log *before; /* what the parcels that were let go have left behind */
	u64 let_go_until_ns;
};

struct error *flight_create(const struct volume_plan *plan, u64 duration_ns, u64 max_bytes,
			    struct notes *notes, struct flight **ret)
{
	SCOPED(flight_drop) struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return error_no_memory();
	*flight = (struct flight){
		.plan = plan, .notes = notes, .duration_ns = duration_ns, .max_bytes = max_bytes
	};
	if (plan->level)
		TRY(compressor_create(plan->level, &flight->compressor));
	TRY(task_log_create(plan->info, duration_ns, &flight->before));
	*ret = STEAL(flight);
	return NULL;
}

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	while (flight->oldest) {
		struct parcel *parcel = flight->oldest;

		flight->oldest = parcel->next;
		parcel_destroy(parcel);
	}
	compressor_destroy(flight->compressor);
	sink_free(&flight->frames);
	task_log_destroy(flight->before);
	free(flight);
}

/* A sink that grew by itself would hold up to twice the memory. */
static struct error *copy_exactly(struct sink *to, const struct sink *from)
{
	if (!from->size)
		return NULL;
	to->data = malloc(from->size);
	if (!to->data)
		return error_no_memory();
	memcpy(to->data, from->data, from->size);
	to->size = to->capacity = from->size;
	return NULL;
}

static struct error *copy_samples(struct flight *flight, struct parcel *to,
				  const struct parcel *from)
{
	if (!flight->compressor)
		return copy_exactly(&to->samples, &from->samples);
	if (from->frames.size)
		return copy_exactly(&to->frames, &from->frames);
	flight->frames.size = 0;
	TRY(compressor_run(flight->compressor, from->samples.data, from->samples.size, true,
			   &flight->frames));
	return copy_exactly(&to->frames, &flight->frames);
}

static struct error *let_go_of_oldest(struct flight *flight)
{
	SCOPED(parcel_drop) struct parcel *parcel = flight->oldest;

	flight->oldest = parcel->next;
	flight->bytes -= parcel->charged;
	flight->let_go_until_ns = parcel->submitted_ns;
	return task_log_add(flight->before, parcel);
}

static struct error *make_room(struct flight *flight)
{
	u64 now_ns = flight->newest->submitted_ns;

	while (flight->oldest != flight->newest) {
		bool is_old = now_ns - flight->oldest->submitted_ns > flight->duration_ns;

		if (!is_old && flight->bytes <= flight->max_bytes)
			break;
		if (!is_old)
			notes_warn(flight->notes,
				   "%s of memory hold less than the last %s; raise --keep-size",
				   text_size(flight->max_bytes).text,
				   text_duration(flight->duration_ns).text);
		TRY(let_go_of_oldest(flight));
	}
	return NULL;
}

struct error *flight_add(struct flight *flight, const struct parcel *parcel)
{
	SCOPED(parcel_drop) struct parcel *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return error_no_memory();
	copy->tally = parcel->tally;
	copy->submitted_ns = parcel->submitted_ns;
	copy->ends_round = parcel->ends_round;
	TRY(copy_exactly(&copy->sideband, &parcel->sideband));
	TRY(copy_samples(flight, copy, parcel));
	vec_for_each(running, &parcel->running)
		TRY(vec_push(&copy->running, *running));
	copy->charged = sizeof(*copy) + copy->sideband.size + copy->samples.size +
			copy->frames.size + copy->running.capacity * sizeof(*copy->running.items);
	flight->bytes += copy->charged;
	*(flight->oldest ? &flight->newest->next : &flight->oldest) = copy;
	flight->newest = STEAL(copy);
	return make_room(flight);
}

struct error *flight_write(struct flight *flight, struct volume *volume)
{
	const struct recording_info *info = flight->plan->info;
	SCOPED(sink_free) struct sink start = { 0 };

	if (flight->let_go_until_ns) {
		TRY(task_log_write(flight->before, &start));
		span_write_begin(info, flight->let_go_until_ns, &start);
		if (info->flags & RECORDING_WALL)
			TRY(task_log_write_idle(flight->before, false, &start));
		TRY(sink_flush(&start));
		TRY(volume_add_sideband(volume, &start));
	}
	for (const struct parcel *parcel = flight->oldest; parcel; parcel = parcel->next)
		TRY(volume_add(volume, parcel));
	return NULL;
}
