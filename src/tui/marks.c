#include "tui/marks.h"

#include "base/text.h"
#include <stdio.h>

#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5
#define SHORTEST_NAME 8

enum style share_style(double percent)
{
	return percent >= HOT_PERCENT	 ? STYLE_HOT
	       : percent >= WARM_PERCENT ? STYLE_WARM
					 : STYLE_PLAIN;
}

void put_share(struct area *line, u64 part, u64 whole)
{
	double percent = percent_of(part, whole);
	char text[32];

	snprintf(text, sizeof(text), "%.2f%%", percent);
	put_number(line, SHARE_COLUMNS, part ? share_style(percent) : STYLE_DIM, part ? text : "·");
}

void put_bar(struct area *line, int width, double percent)
{
	struct area bar = take_left(line, width);
	int halves = (int)(percent * width / 50 + 0.5);

	area_fill(take_left(&bar, halves / 2), STYLE_WARM, "━");
	area_fill(take_left(&bar, halves % 2), STYLE_WARM, "╸");
}

static enum style function_style(const struct profile_function *function)
{
	if (function->kind == MODULE_NOTE)
		return STYLE_STRONG;
	if (module_is_kernel(function->kind))
		return STYLE_KERNEL;
	if (function->kind == MODULE_JIT)
		return STYLE_JIT;
	return function->flags & FUNCTION_INLINED ? STYLE_INLINED : STYLE_PLAIN;
}

void put_function(struct area *line, const struct profile_function *function,
		  const struct search *search)
{
	const char *suffix = function->flags & FUNCTION_INLINED ? " (inlined)" : "";
	char room[1024];
	const char *name;
	struct area part;
	int width = line->width;

	/* The name gives way, since the mark may be all that tells two rows apart. */
	if (width >= (int)strlen(suffix) + SHORTEST_NAME)
		width -= (int)strlen(suffix);
	name = shorten_name(function->name, width, room, sizeof(room));
	part = take_left(line, MIN((int)text_width(name), width));
	put_text(&part,
		 search_matches(search, function->name) ? STYLE_MATCH : function_style(function),
		 name);
	if (line->width >= (int)strlen(suffix))
		put_text(line, STYLE_DIM, suffix);
}

/* The length of an operator's name at `text`, whose brackets enclose nothing; else 0. */
static size_t operator_length(const char *text)
{
	size_t length = strlen("operator");

	if (!starts_with(text, "operator"))
		return 0;
	return length + (starts_with(text + length, "()") ? 2 : strspn(text + length, "<>=-"));
}

/* Copies what stands outside <> and (). False if they do not pair up, or nothing is left. */
static bool drop_brackets(const char *name, char *room, size_t size)
{
	size_t length = 0, verbatim = 0;
	int depth = 0;

	for (; *name && depth >= 0 && length + 1 < size; name++) {
		verbatim = verbatim > 1 ? verbatim - 1 : operator_length(name);
		depth += !verbatim && (*name == '<' || *name == '(');
		if (!depth)
			room[length++] = *name;
		depth -= !verbatim && (*name == '>' || *name == ')');
	}
	room[length] = '\0';
	return length && !depth;
}

const char *shorten_name(const char *name, int width, char *room, size_t size)
{
	const char *scope_end;

	if (text_width(name) <= (size_t)width || !drop_brackets(name, room, size))
		return name;
	/* CPython names a function py::NAME:FILE, and a path says little once it is cut. */
	if (strstr(room, ":/") && strstr(room, ":/") > room)
		*strstr(room, ":/") = '\0';
	name = room;
	while ((text_width(name) > (size_t)width || starts_with(name, "::")) &&
	       (scope_end = strstr(name, "::")) && scope_end[2])
		name = scope_end + 2;
	return name;
}

struct area draw_rule(struct area line)
{
	area_fill(line, STYLE_DIM, "─");
	take_left(&line, 1);
	return line;
}

void put_details(struct area *line, const struct profile_function *function)
{
	put_format(line, STYLE_STRONG, " %s ", function->name);
	if (function->kind != MODULE_NOTE && line->width > 8)
		put_format(line, STYLE_DIM, "%sin %s ",
			   function->flags & FUNCTION_INLINED ? "inlined " : "",
			   function->module_name);
}
