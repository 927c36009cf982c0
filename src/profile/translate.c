#include "profile/translate.h"

#define NO_MODULE_NAME "[none]"

void translator_free(struct translator *translator)
{
	table_free(&translator->modules);
	table_free(&translator->functions);
	vec_free(&translator->lists);
	vec_free(&translator->list_of);
	vec_free(&translator->stack_of[0]);
	vec_free(&translator->stack_of[1]);
	vec_free(&translator->path);
}

void translator_forget_stacks(struct translator *translator)
{
	translator->stack_of[0].count = translator->stack_of[1].count = 0;
}

static struct error *translate_module(struct translator *translator, const struct module *from,
				      u32 *ret)
{
	struct profile_module module = { .path = from->path,
					 .build_id = from->identity.build_id,
					 .identity = from->identity,
					 .name = from->name,
					 .kind = from->kind };
	struct table_slot *slot;

	TRY(table_slot(&translator->modules, (uintptr_t)from, &slot));
	if (!slot->number) {
		TRY(module_state(from, &module.state));
		TRY(profile_add_module(translator->profile, module, ret));
		slot->number = *ret + 1;
	}
	*ret = slot->number - 1;
	return NULL;
}

static struct error *translate_function(struct translator *translator,
					const struct location *location, const char *name,
					struct profile_function function, u32 *ret)
{
	const struct profile_function *known = translator->profile->functions.items;
	const struct table_slot *slot = table_find(&translator->functions, (uintptr_t)name);
	char made_up[MADE_UP_NAME_SIZE];

	/* Most locations lie in a function that has been met, whose name has the same address. */
	if (slot && known[slot->number].module == function.module &&
	    known[slot->number].flags == function.flags) {
		*ret = slot->number;
		return NULL;
	}
	function.module_name = module_view_name(location->module);
	function.name = name;
	if (!name) {
		function.name = location_made_up_name(location, made_up);
		function.flags |= FUNCTION_UNNAMED;
	}
	TRY(profile_add_function(translator->profile, function, ret));
	return name ? table_set_number(&translator->functions, (uintptr_t)name, *ret) : NULL;
}

static struct error *list_frame(struct translator *translator, const struct location *location,
				size_t index, u32 module)
{
	const struct profile_options *options = &translator->profile->options;
	struct source_frame source = location_frame(location, translator->inlines, index);
	struct profile_function function = { .kind = location->module->kind, .module = module };
	struct profile_frame frame = { 0 };
	u32 id;

	if (sieve_hides(translator->sieve, location, source.function))
		return NULL;
	if (index + 1 < location_depth(location, translator->inlines))
		function.flags = FUNCTION_INLINED;
	TRY(translate_function(translator, location, source.function, function, &frame.function));
	if (options->detail >= DETAIL_LINE) {
		frame.file = source.file;
		frame.line = source.line;
	}
	if (options->detail >= DETAIL_ADDRESS) {
		frame.module = module;
		frame.offset = location->offset;
	}
	TRY(profile_add_frame(translator->profile, frame, &id));
	return vec_push(&translator->lists, id);
}

/* Gives the index in `lists` of the location's count of frames. */
static struct error *translate_location(struct translator *translator, u32 id, u32 *ret)
{
	const struct location *location;
	u32 module;

	TRY(vec_extend_to(&translator->list_of, id + 1));
	if (!translator->list_of.items[id]) {
		u32 list = translator->lists.count;

		TRY(stacks_name(translator->stacks, id, translator_naming(translator), &location));
		TRY(translate_module(translator, location->module, &module));
		TRY(vec_push(&translator->lists, 0));
		for (size_t i = location_depth(location, translator->inlines); i-- > 0;)
			TRY(list_frame(translator, location, i, module));
		translator->lists.items[list] = translator->lists.count - list - 1;
		translator->list_of.items[id] = list + 1;
	}
	*ret = translator->list_of.items[id] - 1;
	return NULL;
}

/* A stack of one frame that is not code. */
static struct error *add_marker(struct profile *profile, const char *name, u32 flags, u32 *ret)
{
	const struct profile_module module = { .path = NO_MODULE_NAME,
					       .name = NO_MODULE_NAME,
					       .kind = MODULE_NOTE };
	struct profile_function function = {
		.name = name, .module_name = NO_MODULE_NAME, .kind = MODULE_NOTE, .flags = flags
	};
	struct profile_frame frame = { 0 };
	u32 id;

	TRY(profile_add_module(profile, module, &function.module));
	TRY(profile_add_function(profile, function, &frame.function));
	frame.module = profile->options.detail >= DETAIL_ADDRESS ? function.module : 0;
	TRY(profile_add_frame(profile, frame, &id));
	return profile_add_stack(profile, EMPTY_STACK, id, ret);
}

static bool lacks_root(enum stack_end end)
{
	return end != STACK_WHOLE && end != STACK_JOINED && end != STACK_NONE;
}

struct error *translate_stack(struct translator *translator, u32 stack, enum stack_end end,
			      u32 *ret)
{
	struct profile *profile = translator->profile;
	const struct stack_node *nodes = translator->stacks->nodes.items;
	bool is_marked = profile->options.mark_cut && lacks_root(end);
	u32_vec *known = &translator->stack_of[is_marked], *path = &translator->path;

	TRY(vec_extend_to(known, stack + 1));
	if (!known->items[EMPTY_STACK]) {
		*ret = EMPTY_STACK;
		if (is_marked)
			TRY(add_marker(profile, "[cut stack]", FUNCTION_CUT_MARKER, ret));
		known->items[EMPTY_STACK] = *ret + 1;
	}
	for (path->count = 0; !known->items[stack]; stack = nodes[stack].parent)
		TRY(vec_push(path, stack));
	*ret = known->items[stack] - 1;
	while (path->count) {
		u32 list;

		stack = path->items[--path->count];
		TRY(translate_location(translator, nodes[stack].location, &list));
		for (u32 i = 1; i <= translator->lists.items[list]; i++)
			TRY(profile_add_stack(profile, *ret, translator->lists.items[list + i],
					      ret));
		known->items[stack] = *ret + 1;
	}
	return *ret == EMPTY_STACK ? add_marker(profile, "[hidden]", 0, ret) : NULL;
}
