#include "profile/quality.h"

static const struct {
	const char *words, *key;
} ends[STACK_END_COUNT] = {
	[STACK_WHOLE] = { "whole", "whole" },
	[STACK_JOINED] = { "joined", "joined" },
	[STACK_CUT] = { "cut (copy too short)", "copy_too_short" },
	[STACK_NO_RULE] = { "cut (no unwind rule)", "no_unwind_rule" },
	[STACK_NO_BINARY] = { "doubtful (binary missing)", "binary_missing" },
	[STACK_NO_FRAME_POINTER] = { "cut (no frame pointer)", "no_frame_pointer" },
	[STACK_TOO_DEEP] = { "cut (too many frames)", "too_deep" },
	[STACK_NONE] = { "not recorded", "not_recorded" },
	[STACK_CHAIN] = { "not judged", "not_judged" },
};

const char *stack_end_words(enum stack_end end)
{
	return ends[end].words;
}

const char *stack_end_key(enum stack_end end)
{
	return ends[end].key;
}

struct module_faults {
	struct amount of[FAULT_COUNT]; /* the weight is the importance */
};

/* The modules to blame in a stack. Each follows from the parent's and the leaf. */
struct stack_culprits {
	u32 missing;   /* the innermost whose binary is missing */
	u32 outermost; /* of those that are code */
};

static void find_culprits(const struct profile *profile, struct stack_culprits *culprits)
{
	culprits[EMPTY_STACK] = (struct stack_culprits){ NO_ID, NO_ID };
	for (u32 stack = EMPTY_STACK + 1; stack < profile->stacks.count; stack++) {
		u32 id = profile->functions.items[profile_leaf_function(profile, stack)].module;
		const struct profile_module *module = &profile->modules.items[id];
		struct stack_culprits *own = &culprits[stack];

		*own = culprits[profile->stacks.items[stack].parent];
		if (module->state != OBJECT_FOUND && module->kind == MODULE_FILE)
			own->missing = id;
		if (own->outermost == NO_ID && module->kind != MODULE_NOTE &&
		    module->kind != MODULE_UNKNOWN && !module_is_kernel(module->kind))
			own->outermost = id;
	}
}

static u64 importance_of(const struct profile *profile, const struct profile_row *row)
{
	return profile->events.items[row->event].is_wall ? row->weight : row->samples;
}

static void blame_row(const struct profile *profile, const struct profile_row *row,
		      const struct stack_culprits *culprits, struct module_faults *faults)
{
	const struct profile_function *leaf =
		&profile->functions.items[profile_leaf_function(profile, row->stack)];
	struct amount amount = { row->samples, importance_of(profile, row) };

	if (culprits->missing != NO_ID)
		amount_add(&faults[culprits->missing].of[FAULT_NO_BINARY], amount);
	if ((leaf->flags & FUNCTION_UNNAMED) && leaf->module != culprits->missing)
		amount_add(&faults[leaf->module].of[FAULT_NO_SYMBOLS], amount);
	if (culprits->outermost == NO_ID)
		return;
	if (row->end == STACK_NO_RULE)
		amount_add(&faults[culprits->outermost].of[FAULT_NO_RULE], amount);
	if (row->end == STACK_NO_FRAME_POINTER)
		amount_add(&faults[culprits->outermost].of[FAULT_NO_FRAME_POINTER], amount);
}

static struct blame gather_blame(struct module_faults *faults, size_t count, enum fault fault)
{
	struct blame blame = { 0 };

	for (u32 module = 0; module < count; module++) {
		blame.samples += faults[module].of[fault].samples;
		blame.importance =
			add_saturating(blame.importance, faults[module].of[fault].weight);
		blame.module_count += faults[module].of[fault].weight > 0;
	}
	for (size_t rank = 0; rank < MIN(blame.module_count, QUALITY_CULPRITS); rank++) {
		u32 *worst = &blame.worst[rank];

		for (u32 module = 0; module < count; module++) {
			if (faults[module].of[fault].weight > faults[*worst].of[fault].weight)
				*worst = module;
		}
		faults[*worst].of[fault].weight = 0;
	}
	return blame;
}

static void add_sources(const struct profile *profile, struct quality *quality)
{
	vec_for_each(source, &profile->sources) {
		quality->lost = add_saturating(quality->lost, source->totals.lost);
		quality->throttled += source->totals.throttled;
		quality->pressure.dropped += source->totals.pressure.dropped;
		quality->pressure.shortened += source->totals.pressure.shortened;
		quality->pressure.thinned += source->totals.pressure.thinned;
		quality->duration_ns += source->duration_ns;
	}
}

struct error *quality_assess(const struct profile *profile, u32 event, struct quality *ret)
{
	SCOPED(memory_drop)
	struct stack_culprits *culprits = calloc(profile->stacks.count, sizeof(*culprits));
	SCOPED(memory_drop)
	struct module_faults *faults = calloc(profile->modules.count + 1, sizeof(*faults));

	*ret = (struct quality){ 0 };
	if (!culprits || !faults)
		return error_no_memory();
	find_culprits(profile, culprits);
	vec_for_each(row, &profile->rows) {
		if (row->event != event)
			continue;
		ret->samples += row->samples;
		ret->by_end[row->end] += row->samples;
		ret->importance += importance_of(profile, row);
		ret->importance_by_end[row->end] += importance_of(profile, row);
		ret->weight_by_state[row->state] += row->weight;
		blame_row(profile, row, &culprits[row->stack], faults);
	}
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		ret->blame[fault] = gather_blame(faults, profile->modules.count, fault);
	add_sources(profile, ret);
	return NULL;
}
