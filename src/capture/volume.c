#include "capture/volume.h"

#include "base/hash.h"
#include "base/system.h"
#include "capture/cgroup_walk.h"
#include "capture/machine.h"
#include "perfdata/private.h"
#include "perfdata/writer.h"

/* The list is a convenience, since each map names its own build. */
#define MAX_LISTED_BUILDS 16384

struct volume {
	const struct volume_plan *plan;
	struct recording_info info;
	struct table listed_builds;
	struct writer *writer;
	bool has_file;
	struct sample_tally tally;
	u64 begin_ns; /* on the events' clock */
};

static u64 on_events_clock(const struct recording_info *info, u64 monotonic_ns)
{
	if (info->clock.id == CLOCK_MONOTONIC)
		return monotonic_ns;
	return clock_ns(info->clock.id) - (clock_ns(CLOCK_MONOTONIC) - monotonic_ns);
}

static struct error *add_cgroups(struct volume *volume)
{
	const struct perf_event_attr *attr = &volume->info.events.items[0]->attr;
	SCOPED(sink_free) struct sink records = { 0 };

	if (attr->sample_type & PERF_SAMPLE_CGROUP)
		TRY(cgroups_describe(attr, &records));
	return writer_append(volume->writer, records.data, records.size);
}

struct error *volume_open(const struct volume_plan *plan, struct volume **ret)
{
	SCOPED(volume_drop) struct volume *volume = calloc(1, sizeof(*volume));
	struct writer_options options = { .level = plan->level,
					  .takes_frames = plan->takes_frames };
	struct recorder_file file;

	if (!volume)
		return error_no_memory();
	volume->plan = plan;
	TRY(info_copy(&volume->info, plan->info));
	machine_read_clocks(&volume->info);
	TRY(plan->output->open(plan->output->context, &file));
	volume->has_file = true;
	options.name = file.name;
	options.as_pipe = file.as_pipe;
	TRY(writer_create(file.fd, &volume->info, &options, &volume->writer));
	if (plan->output->begun)
		TRY(plan->output->begun(plan->output->context));
	TRY(writer_append(volume->writer, plan->machine_records->data,
			  plan->machine_records->size));
	TRY(add_cgroups(volume));
	*ret = STEAL(volume);
	return NULL;
}

void volume_destroy(struct volume *volume)
{
	if (!volume)
		return;
	if (volume->has_file)
		error_free(volume->plan->output->close(volume->plan->output->context, FILE_FAILED));
	writer_destroy(volume->writer);
	table_free(&volume->listed_builds);
	info_free(&volume->info);
	free(volume);
}

static struct error *list_build(struct volume *volume, const struct perf_event_header *header)
{
	const struct map_record *map;
	struct record record;
	u64 key;

	if (header->type != PERF_RECORD_MMAP2 || !(header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
	    volume->listed_builds.count >= MAX_LISTED_BUILDS ||
	    !record_decode(&volume->info, (const u8 *)header, false, &record))
		return NULL;
	map = &record.map;
	key = hash_bytes(map->path, strlen(map->path)) ^
	      hash_bytes(map->build_id.bytes, BUILD_ID_MAX);
	if (table_find(&volume->listed_builds, key))
		return NULL;
	TRY(table_set_number(&volume->listed_builds, key, true));
	return info_add_build(&volume->info, map->path, &map->build_id, false);
}

static struct error *note_span(struct volume *volume, const struct perf_event_header *header)
{
	struct cursor body = cursor_over(header + 1, header->size - sizeof(*header), false);
	struct private_record record;

	TRY(private_decode(&body, NULL, &record));
	if (record.kind == PRIVATE_SPAN)
		volume->begin_ns = record.span.begin_ns;
	return NULL;
}

struct error *volume_add_sideband(struct volume *volume, const struct sink *records)
{
	sink_for_each_record(header, records)
		TRY(header->type == RECORD_EVENT_TYPE ? note_span(volume, header)
						      : list_build(volume, header));
	return writer_append(volume->writer, records->data, records->size);
}

struct error *volume_add(struct volume *volume, const struct parcel *parcel)
{
	TRY(volume_add_sideband(volume, &parcel->sideband));
	if (parcel->frames.size)
		TRY(writer_append_plain(volume->writer, parcel->frames.data, parcel->frames.size));
	else
		TRY(writer_append(volume->writer, parcel->samples.data, parcel->samples.size));
	sample_tally_add(&volume->tally, &parcel->tally);
	return parcel->ends_round ? writer_end_round(volume->writer) : NULL;
}

struct error *volume_checkpoint(struct volume *volume)
{
	return writer_checkpoint(volume->writer);
}

u64 volume_size(const struct volume *volume)
{
	return writer_size(volume->writer);
}

struct error *volume_close(struct volume *volume, u64 end_ns, enum file_ending ending,
			   struct recorder_totals *totals)
{
	const struct recorder_output *output = volume->plan->output;
	struct private_record span = { .kind = PRIVATE_SPAN,
				       .span.end_ns = on_events_clock(&volume->info, end_ns) };
	SCOPED(sink_free) struct sink record = { 0 };

	private_encode(&span, &record);
	TRY(sink_flush(&record));
	TRY(writer_append(volume->writer, record.data, record.size));
	volume->info.first_sample_ns = volume->tally.first_sample_ns;
	volume->info.last_sample_ns = volume->tally.last_sample_ns;
	/* Waits become samples too, and they reach to both ends of the span. */
	if ((volume->info.flags & RECORDING_WALL) && volume->begin_ns) {
		volume->info.first_sample_ns = volume->begin_ns;
		volume->info.last_sample_ns = MAX(span.span.end_ns, volume->tally.last_sample_ns);
	}
	TRY(writer_finish(volume->writer));
	sample_tally_add(&totals->tally, &volume->tally);
	totals->bytes += writer_size(volume->writer);
	totals->files++;
	volume->has_file = false;
	return output->close(output->context, ending);
}

void span_write_begin(const struct recording_info *info, u64 begin_ns, struct sink *out)
{
	struct private_record span = { .kind = PRIVATE_SPAN,
				       .span.begin_ns = on_events_clock(info, begin_ns) };

	private_encode(&span, out);
}
