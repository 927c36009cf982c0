/* One function, with its callers above it and its callees below. */
#include "tui/browser.h"

#include "tui/marks.h"

void neighbours_free(struct neighbours *neighbours)
{
	outline_free(&neighbours->callers);
	outline_free(&neighbours->callees);
}

struct error *neighbours_build(struct neighbours *neighbours, const struct lens *lens, u64 function)
{
	u32 id = function_of_identity(lens->profile, function);

	if (function != neighbours->function)
		neighbours_free(neighbours);
	neighbours->function = function;
	neighbours->id = id;
	TRY(outline_build(&neighbours->callers, lens,
			  &(struct tree_query){ .kind = TREE_CALLERS, .focus = id }));
	return outline_build(&neighbours->callees, lens,
			     &(struct tree_query){ .kind = TREE_CALLEES, .focus = id });
}

void neighbours_draw(struct neighbours *neighbours, struct outline *side, struct area area,
		     const struct browser *browser, bool has_cursor)
{
	struct area title = draw_rule(take_top(&area, 1));

	put_text(&title, STYLE_STRONG, side == &neighbours->callers ? " Called by " : " Calls ");
	outline_draw(side, area, &browser->lens, &browser->search, has_cursor);
	if (!side->lines.count) {
		take_left(&area, SHARE_COLUMNS + GAP_COLUMNS);
		put_text(&area, STYLE_DIM, "nothing that was sampled");
	}
}

static struct outline *active_side(struct calls_state *calls)
{
	return calls->is_in_callees ? &calls->neighbours.callees : &calls->neighbours.callers;
}

static struct error *update(struct browser *browser)
{
	struct calls_state *calls = &browser->calls;

	TRY(neighbours_build(&calls->neighbours, &browser->lens, browser->function));
	if (!active_side(calls)->lines.count)
		calls->is_in_callees = !calls->is_in_callees;
	return NULL;
}

static struct error *search(struct browser *browser)
{
	TRY(paths_match(&browser->calls.neighbours.callers.paths, &browser->search));
	return paths_match(&browser->calls.neighbours.callees.paths, &browser->search);
}

static const struct profile_function *selected(const struct browser *browser)
{
	u32 id = browser->calls.neighbours.id;

	return id == NO_ID ? NULL : &browser->profile->functions.items[id];
}

static struct error *follow(struct browser *browser)
{
	const struct outline *side = active_side(&browser->calls);
	const struct profile_function *function = paths_function(&side->paths, outline_node(side));

	if (!function)
		return NULL;
	TRY(vec_push(&browser->calls.history, browser->function));
	browser->function = function_identity(function);
	browser->is_current[SCREEN_CALLS] = false;
	return NULL;
}

static bool back(struct browser *browser)
{
	u64_vec *history = &browser->calls.history;

	if (!history->count)
		return false;
	browser->function = history->items[--history->count];
	browser->is_current[SCREEN_CALLS] = false;
	return true;
}

static bool leaves_side(const struct calls_state *calls, int key)
{
	const struct list *callers = &calls->neighbours.callers.list;
	const struct list *callees = &calls->neighbours.callees.list;

	if (!callers->count || !callees->count)
		return false;
	if (calls->is_in_callees)
		return key == 'o' || (key == PRESS_UP && !callees->cursor);
	return key == 'o' || (key == PRESS_DOWN && callers->cursor + 1 == callers->count);
}

static struct error *press(struct browser *browser, int key)
{
	struct calls_state *calls = &browser->calls;
	struct outline *side = active_side(calls);

	if (key == PRESS_ENTER)
		return follow(browser);
	if (key == 'n' || key == 'N')
		return outline_reveal(
			side, paths_next_match(&side->paths, outline_node(side), key == 'N'));
	if (!leaves_side(calls, key))
		return outline_press(side, key);
	calls->is_in_callees = !calls->is_in_callees;
	return NULL;
}

static void draw_function(const struct browser *browser, struct area line)
{
	const struct outline *callees = &browser->calls.neighbours.callees;
	const struct tree_node *node = paths_node(&callees->paths, callees->top);
	const struct lens *lens = &browser->lens;

	put_share(&line, node->total.weight, lens->whole);
	put_format(&line, STYLE_DIM, "  %s ", lens_weight_text(lens, node->total.weight).text);
	put_text(&line, STYLE_ACCENT, " ●");
	put_details(&line, selected(browser));
}

static struct error *draw(struct browser *browser, struct area area)
{
	struct calls_state *calls = &browser->calls;
	struct neighbours *both = &calls->neighbours;
	int room = area.height - 2, below = (int)MAX(both->callees.lines.count, 1) + 1;
	int above = MIN((int)MAX(both->callers.lines.count, 1) + 1, MAX(room / 2, room - below));
	struct area rule;

	if (!selected(browser)) {
		take_top(&area, 1);
		put_text(&area, STYLE_DIM, " Select a function on another screen, and press c");
		return NULL;
	}
	neighbours_draw(both, &both->callers, take_top(&area, above), browser,
			!calls->is_in_callees);
	rule = draw_rule(take_top(&area, 1));
	put_text(&rule, STYLE_STRONG, " Function ");
	draw_function(browser, take_top(&area, 1));
	neighbours_draw(both, &both->callees, area, browser, calls->is_in_callees);
	return NULL;
}

static void free_state(struct browser *browser)
{
	neighbours_free(&browser->calls.neighbours);
	vec_free(&browser->calls.history);
}

const struct screen calls_screen = {
	.name = "Calls",
	.hints = "Enter follow  → open  o other side  Esc back  a source",
	.update = update,
	.search = search,
	.press = press,
	.back = back,
	.draw = draw,
	.selected = selected,
	.free = free_state,
};
