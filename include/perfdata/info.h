/*
 * What a recording says about itself: its events, its machine and its build ids. The reader fills
 * one in, and the writer stores one. All zeros is an empty one; unknown parts stay zero.
 */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/table.h"
#include "base/vec.h"
#include "perfdata/format.h"

#define MAX_EVENTS 16384
#define MAX_EVENT_IDS 4194304

struct event_info {
	struct perf_event_attr attr;
	const char *name;
	u32 index;	/* in recording_info.events */
	u32 group_size; /* in a group's leader: the members that follow it, and itself */
	const char *group_name;
	u64_vec ids;
};

struct known_build {
	const char *path;
	struct build_id id;
	bool in_kernel;
};

struct pmu_name {
	u32 type;
	const char *name;
};

enum recording_flags {
	RECORDING_WALL = 1 << 0,   /* switches were recorded in order to show waiting time */
	RECORDING_PACKED = 1 << 1, /* stacks are unwound, and the names are inside */
};

struct recording_info {
	VEC(struct event_info *) events;
	struct table event_by_id;
	size_t id_count; /* of all events, which may share ids in a damaged file */
	VEC(struct known_build) builds;
	VEC(struct pmu_name) pmus;

	const char *hostname, *os_release, *tool_version, *arch, *cpu_description, *cpu_id;
	string_vec command_line;
	u32 cpus_available, cpus_online;
	u64 memory_kib;
	u64 first_sample_ns, last_sample_ns;
	struct {
		u32 id;
		u64 resolution_ns;
		u64 wall_ns, clock_ns; /* one moment on both clocks */
	} clock;
	struct {
		u32 level; /* 0 if not compressed */
		u32 ratio;
		u32 max_output; /* of one record; perf calls it mmap_len */
	} compression;
	const void *tracing_data;
	size_t tracing_size;

	/* Only in cprof's recordings: */
	u32 flags;		      /* enum recording_flags */
	struct build_id recording_id; /* random; the files of one rotation share it */
	const char *boot_id;
	u64 started_at_ns; /* wall clock */

	struct arena arena; /* for the strings and events above */
};

void info_free(struct recording_info *info);

/* `name` may be NULL. */
MUST_CHECK struct error *info_add_event(struct recording_info *info,
					const struct perf_event_attr *attr, const char *name,
					struct event_info **ret);
MUST_CHECK struct error *info_add_id(struct recording_info *info, struct event_info *event, u64 id);
MUST_CHECK struct error *info_add_build(struct recording_info *info, const char *path,
					const struct build_id *id, bool in_kernel);

/* Copies `text` into the arena and points `field` at it. */
MUST_CHECK struct error *info_set_text(struct recording_info *info, const char **field,
				       const char *text);

/* A deep copy into an empty `to`. */
MUST_CHECK struct error *info_copy(struct recording_info *to, const struct recording_info *from);

/* True if samples carry the addresses of data, so that maps of data matter. */
bool info_has_data_addresses(const struct recording_info *info);

/* An event that takes no samples, and only carries maps and names. */
bool event_is_dummy(const struct event_info *event);

bool event_has_stacks(const struct event_info *event);

/* True if its periods are nanoseconds. */
bool event_is_clock(const struct event_info *event);
