#include "capture/sampling.h"

#include "base/file.h"
#include "base/text.h"
#include <sys/sysinfo.h>

#define DEFAULT_FREQUENCY 999
#define DEFAULT_CPU_FREQUENCY 99
#define PERF_FREQUENCY 4000
#define DEFAULT_STACK_COPY (32 * KIB)
#define PERF_STACK_COPY (8 * KIB)
#define SMALLEST_STACK_COPY (8 * KIB)

/* With a fixed period the rate is not known beforehand. */
#define ASSUMED_FREQUENCY 4000
#define PLAIN_SAMPLE_SIZE 512

/* A ring should last for the first of these without its reader, and must for the second. */
#define RING_WANTED_MS 100
#define RING_NEEDED_MS 15
#define SMALLEST_DEFAULT_RING (512 * KIB)
#define LARGEST_DEFAULT_RING (16 * MIB)
#define SIDEBAND_RING (512 * KIB)
#define RINGS_TAKE_ONE_IN 128 /* of the machine's memory, at most */

#if defined(__x86_64__)
#define USER_REGISTERS 0xff0fff
#elif defined(__i386__)
#define USER_REGISTERS 0xfff
#elif defined(__aarch64__)
#define USER_REGISTERS 0x1ffffffff
#else
#define USER_REGISTERS 0
#endif

/* These make up the trailer of records, which perf needs to be the same for all events. */
#define TRAILER_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

void sampling_free(struct sampling *sampling)
{
	event_list_free(&sampling->events);
}

static bool is_tracepoint(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT;
}

static enum stack_mode stack_mode(const struct sampling *sampling, const struct event *event)
{
	if (!(event->given & GIVEN_CALL_GRAPH))
		return sampling->stacks;
	if (strcmp(event->call_graph, "dwarf") == 0)
		return STACKS_COPIED;
	if (strcmp(event->call_graph, "lbr") == 0)
		return STACKS_BRANCH_RECORDS;
	return strcmp(event->call_graph, "fp") == 0 ? STACKS_FRAME_POINTERS : STACKS_NONE;
}

static u32 copy_size(const struct sampling *sampling, const struct event *event)
{
	u32 size = event->given & GIVEN_STACK_SIZE ? event->stack_size : sampling->stack_size;

	if (stack_mode(sampling, event) != STACKS_COPIED)
		return 0;
	if (!size)
		size = sampling->as_perf ? PERF_STACK_COPY : DEFAULT_STACK_COPY;
	return MIN(align_up(size, sizeof(u64)), MAX_STACK_COPY);
}

/* Opens an event on cprof itself, to learn whether it could be sampled. */
static struct error *probe(const struct event_opener *opener, const char *name, bool *is_missing)
{
	SCOPED(event_list_free) struct event_list list = { 0 };
	struct event_opener quiet = *opener;
	SCOPED(fd_drop) int fd = -1;
	struct error *err;

	quiet.notes = NULL;
	TRY(event_list_parse(&list, name));
	list.items[0].attr.disabled = 1;
	list.items[0].attr.sample_period = NS_PER_MS;
	err = event_open(&quiet, &list.items[0], (struct event_place){ 0, -1, -1, false }, &fd);
	*is_missing = err && event_is_unsupported(&list.items[0], err);
	return err;
}

static struct error *add_default_event(struct sampling *sampling, const struct event_opener *opener)
{
	bool is_missing = false;

	/* Any other refusal is explained when the event is opened in earnest. */
	TRY(error_forgive(probe(opener, "cycles", &is_missing)));
	return event_list_parse(&sampling->events, is_missing ? "cpu-clock" : "cycles");
}

static struct error *add_wall_events(struct sampling *sampling, const struct event_opener *opener)
{
	bool is_missing;
	struct error *err;

	if (sampling->events.count)
		return error_usage("--wall chooses its own events, so it cannot be used with -e");
	if (sampling->all_user)
		return error_usage(
			"--wall cannot be used with --all-user: threads wait in the kernel");
	err = probe(opener, "context-switches:k", &is_missing);
	if (err)
		return error_context(err, "--wall needs the right to sample the kernel");
	return event_list_parse(&sampling->events, "cpu-clock,context-switches");
}

static struct error *limit_frequency(struct sampling *sampling, struct event_opener *opener)
{
	u64 limit = kernel_setting(opener, "perf_event_max_sample_rate", 100000);

	if (sampling->frequency == FREQUENCY_MAX)
		sampling->frequency = limit;
	if (sampling->frequency <= limit)
		return NULL;
	if (sampling->strict_frequency)
		return error_remedy(
			error_new("the kernel allows at most %s samples a second",
				  text_count(limit).text),
			"Lower -F, or raise the sysctl kernel.perf_event_max_sample_rate");
	notes_warn(opener->notes,
		   "sampling at %s Hz, the most that the sysctl kernel.perf_event_max_sample_rate "
		   "allows",
		   text_count(limit).text);
	sampling->frequency = limit;
	return NULL;
}

/* As in perf, a tracepoint or breakpoint is sampled each time unless the user has given a rate. */
static void set_fixed_rates(struct sampling *sampling)
{
	vec_for_each(event, &sampling->events) {
		bool is_rare = is_tracepoint(event) || event->attr.type == PERF_TYPE_BREAKPOINT;
		bool is_every_time = is_rare && !sampling->frequency && !sampling->period;

		if (event->given & GIVEN_RATE)
			continue;
		if (is_every_time || sampling_ring_of(sampling, event) == RING_WAITS) {
			event->attr.freq = 0;
			event->attr.sample_period = 1;
			event->attr.sample_type |= PERF_SAMPLE_PERIOD;
			event->given |= GIVEN_RATE;
		}
	}
}

struct error *sampling_resolve(struct sampling *sampling, const struct target *target,
			       struct event_opener *opener)
{
	if (sampling->frequency && sampling->period)
		return error_usage("-F and -c cannot be used together");
	if (sampling->all_user && sampling->all_kernel)
		return error_usage("--all-user and --all-kernel cannot be used together");
	if (sampling->wall)
		TRY(add_wall_events(sampling, opener));
	if (!sampling->events.count)
		TRY(add_default_event(sampling, opener));
	if (!sampling->has_clock)
		sampling->clock = CLOCK_MONOTONIC;
	if (sampling->stacks == STACKS_DEFAULT && sampling->as_perf && !sampling->wall)
		sampling->stacks = STACKS_NONE;
	if (sampling->stacks == STACKS_DEFAULT)
		sampling->stacks = USER_REGISTERS ? STACKS_COPIED : STACKS_FRAME_POINTERS;
	if (!USER_REGISTERS && sampling_copies_stacks(sampling))
		return error_remedy(
			error_new("cprof cannot unwind stack copies on this architecture"),
			"Use -g");
	set_fixed_rates(sampling);
	if (!sampling->frequency && !sampling->period && sampling->as_perf)
		sampling->frequency = PERF_FREQUENCY;
	if (!sampling->frequency && !sampling->period)
		sampling->frequency =
			target->kind == TARGET_CPUS ? DEFAULT_CPU_FREQUENCY : DEFAULT_FREQUENCY;
	return limit_frequency(sampling, opener);
}

bool sampling_copies_stacks(const struct sampling *sampling)
{
	vec_for_each(event, &sampling->events) {
		if (copy_size(sampling, event))
			return true;
	}
	return false;
}

enum ring_kind sampling_ring_of(const struct sampling *sampling, const struct event *event)
{
	return sampling->wall && event != sampling->events.items ? RING_WAITS : RING_SAMPLES;
}

static u64 likely_frequency(const struct sampling *sampling, const struct event *event)
{
	if (event->given & GIVEN_RATE)
		return event->attr.freq ? MIN(event->attr.sample_freq, UINT32_MAX)
					: ASSUMED_FREQUENCY;
	return sampling->frequency ? sampling->frequency : ASSUMED_FREQUENCY;
}

/* A ring is charged for the whole of a copy, however little of it the stack fills. */
u64 sampling_bytes_per_second(const struct sampling *sampling)
{
	u64 bytes = 0;

	vec_for_each(event, &sampling->events) {
		if (sampling_ring_of(sampling, event) == RING_SAMPLES)
			bytes += likely_frequency(sampling, event) *
				 (PLAIN_SAMPLE_SIZE + copy_size(sampling, event));
	}
	return bytes;
}

static u64 default_ring_size(u64 wanted, size_t cpu_count)
{
	u64 size = SMALLEST_DEFAULT_RING, affordable = LARGEST_DEFAULT_RING;
	struct sysinfo memory;

	if (sysinfo(&memory) == 0)
		affordable = (u64)memory.totalram * memory.mem_unit / RINGS_TAKE_ONE_IN /
			     MAX(cpu_count, 1);
	while (size < wanted && size * 2 <= MIN(affordable, LARGEST_DEFAULT_RING))
		size *= 2;
	return size;
}

void sampling_ring_sizes(const struct sampling *sampling, size_t cpu_count, u64 sizes[RING_KINDS])
{
	u64 wanted = sampling_bytes_per_second(sampling) * RING_WANTED_MS / 1000;
	u64 given = sampling->ring_size;

	if (sampling->wall || sampling->switch_events)
		wanted = MAX(wanted, LARGEST_DEFAULT_RING / 4);
	sizes[RING_SAMPLES] = given ? given : default_ring_size(wanted, cpu_count);
	sizes[RING_SIDEBAND] = SIDEBAND_RING;
	sizes[RING_WAITS] = 0;
	if (sampling->wall)
		sizes[RING_WAITS] = given ? given : default_ring_size(UINT64_MAX, cpu_count);
}

static bool fits(const struct sampling *sampling, u64 ring_size)
{
	return sampling_bytes_per_second(sampling) * RING_NEEDED_MS / 1000 <= ring_size;
}

void sampling_fit_ring(struct sampling *sampling, u64 ring_size, struct notes *notes)
{
	static const char cure[] = "To avoid this, raise the limit on locked memory (ulimit -l).";
	u32 size = sampling->stack_size ? 0 : copy_size(sampling, &sampling->events.items[0]);

	if (fits(sampling, ring_size) && ring_size >= sampling->ring_size)
		return;
	while (size > SMALLEST_STACK_COPY && !fits(sampling, ring_size))
		sampling->stack_size = size /= 2;
	if (size && size == sampling->stack_size)
		notes_warn(notes,
			   "there is only room for sample buffers of %zu KiB, so stack copies are "
			   "shortened to %zu KiB.\n%s",
			   (size_t)ring_size / KIB, size / KIB, cure);
	else
		notes_warn(notes,
			   "there is only room for sample buffers of %zu KiB, so samples may be "
			   "lost.\n%s",
			   (size_t)ring_size / KIB, cure);
}

static void configure_stacks(const struct sampling *sampling, struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	enum stack_mode mode = stack_mode(sampling, event);

	if (mode == STACKS_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (!(event->given & GIVEN_MAX_STACK))
		attr->sample_max_stack = sampling->max_frames;
	attr->exclude_callchain_kernel = sampling->user_callchains;
	attr->exclude_callchain_user = sampling->kernel_callchains || mode != STACKS_FRAME_POINTERS;
	if (mode == STACKS_COPIED && !sampling->kernel_callchains) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = USER_REGISTERS;
		attr->sample_stack_user = copy_size(sampling, event);
	} else if (mode == STACKS_BRANCH_RECORDS) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	}
}

static void configure_rate(const struct sampling *sampling, struct event *event)
{
	const struct event *leader = &sampling->events.items[event->leader];
	struct perf_event_attr *attr = &event->attr;

	if (!(event->given & GIVEN_RATE)) {
		attr->freq = !sampling->period;
		attr->sample_period = sampling->period ? sampling->period : sampling->frequency;
	}
	/* With a fixed period, this field would make the kernel sample every software event. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (!((leader->given | event->given) & GIVEN_SAMPLE_READ))
		return;
	attr->sample_type |= PERF_SAMPLE_READ;
	attr->read_format |= PERF_FORMAT_GROUP;
	if (event != leader)
		attr->freq = attr->sample_period = 0;
}

static void configure_event(const struct sampling *sampling, struct event *event, u64 fields)
{
	struct perf_event_attr *attr = &event->attr;

	attr->sample_type |= fields | (is_tracepoint(event) ? PERF_SAMPLE_RAW : 0);
	attr->sample_id_all = 1;
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	attr->use_clockid = 1;
	attr->clockid = sampling->clock;
	attr->disabled = event == &sampling->events.items[event->leader];
	if (sampling->all_user || sampling->all_kernel) {
		attr->exclude_kernel = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
		event->given |= GIVEN_LEVELS;
	}
	if (sampling->branch_filter) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = sampling->branch_filter;
	}
	configure_rate(sampling, event);
	configure_stacks(sampling, event);
}

void sampling_configure(struct sampling *sampling, const struct target *target)
{
	u64 fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | sampling->extra_fields;
	struct perf_event_attr *first = &sampling->events.items[0].attr;

	if (target->kind == TARGET_CPUS || event_list_has_tracepoints(&sampling->events))
		fields |= PERF_SAMPLE_CPU;
	if (target->kind == TARGET_CPUS && !sampling->as_perf)
		fields |= PERF_SAMPLE_CGROUP;
	if (sampling->events.count > 1 || target->kind == TARGET_THREADS ||
	    target->cgroups.count > 1)
		fields |= PERF_SAMPLE_IDENTIFIER;
	vec_for_each(event, &sampling->events)
		fields |= event->attr.sample_type & TRAILER_FIELDS;
	vec_for_each(event, &sampling->events) {
		configure_event(sampling, event, fields);
		/* Before Linux 6.12, counters that samples read cannot be inherited. */
		if (!(event->given & GIVEN_INHERIT))
			event->attr.inherit = target->kind != TARGET_CPUS &&
					      !sampling->no_inherit &&
					      !(event->attr.sample_type & PERF_SAMPLE_READ);
	}
	first->context_switch = sampling->wall || sampling->switch_events;
}
