#include "binary/kallsyms.h"

#include "base/parse.h"
#include "binary/symtab.h"
#include <sys/mman.h>

/* The list has no sizes, so a function reaches the next symbol, but never further than this. */
#define FUNCTION_MAX_SIZE (256 * KIB)

/* The last function of a module is taken to end with its page. */
#define PAGE_BYTES 4096

#define MAX_ALIASES 64

/* How most addresses begin. */
#define USUAL_TOP "ffffffff"
#define USUAL_LINE_SIZE 40

/* "ADDRESS TYPE NAME", then "\t[MODULE]" if it is in one. */
struct line {
	u64 addr;
	const char *name;
	size_t name_length;
	bool is_in_module;
};

/* One more than each digit's value. A list has millions of them. */
static const u8 hex_digits[256] = {
	['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,
	['6'] = 7,  ['7'] = 8,	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
	['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
	['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

/* `end` is the line's newline or the end of the text. */
static bool parse_line(const char *text, const char *end, struct line *ret)
{
	const char *at = text;
	u64 addr = 0;

	if ((size_t)(end - at) > strlen(USUAL_TOP) &&
	    memcmp(at, USUAL_TOP, strlen(USUAL_TOP)) == 0) {
		addr = UINT32_MAX;
		at += strlen(USUAL_TOP);
	}
	for (u8 digit; at < end && (digit = hex_digits[(u8)*at]); at++)
		addr = addr * 16 + digit - 1;
	if (!addr || at - text > 16 || end - at < 4 || at[0] != ' ' || at[2] != ' ')
		return false;
	*ret = (struct line){ .addr = addr, .name = at + 3 };
	at = end[-1] == ']' ? ret->name : end;
	while (at < end && *at != '\t' && *at != ' ')
		at++;
	ret->is_in_module = at < end;
	ret->name_length = MIN(at - ret->name, SYMBOL_MAX_LENGTH);
	/* Arm's mapping symbols mark kinds of code, and not functions. */
	return ret->name_length && ret->name[0] && ret->name[0] != '$';
}

struct error *kallsyms_parse(struct kallsyms *list, const char *text, size_t size)
{
	const char *limit = text + MIN(size, KALLSYMS_MAX_SIZE);

	list->text = text;
	TRY(vec_reserve(&list->core, (size_t)(limit - text) / USUAL_LINE_SIZE));
	for (const char *at = text, *end; at < limit; at = end + 1) {
		struct line line;

		end = memchr(at, '\n', limit - at);
		if (!end)
			end = limit;
		if (parse_line(at, end, &line))
			TRY(spans_add(line.is_in_module ? &list->modules : &list->core, line.addr,
				      line.name_length, line.name - text));
	}
	TRY(spans_sort(&list->core));
	return spans_sort(&list->modules);
}

/* A copy of its megabytes would cost more than the parsing does, but /proc cannot be mapped. */
static struct error *map_and_parse(struct kallsyms *list, const char *path)
{
	SCOPED(fd_drop) int fd = -1;
	void *mapping = MAP_FAILED;
	struct stat status;

	TRY(file_open_regular(path, &fd));
	if (fstat(fd, &status) == 0 && status.st_size > 0 &&
	    (u64)status.st_size <= KALLSYMS_MAX_SIZE)
		mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (mapping != MAP_FAILED) {
		list->mapped_size = status.st_size;
		return kallsyms_parse(list, mapping, list->mapped_size);
	}
	TRY(file_load_fd(fd, path, KALLSYMS_MAX_SIZE, &list->loaded));
	return kallsyms_parse(list, list->loaded.data, list->loaded.size);
}

struct error *kallsyms_read(struct kallsyms *list, const char *path)
{
	struct error *err = map_and_parse(list, path);

	if (err)
		kallsyms_free(list);
	return err;
}

void kallsyms_free(struct kallsyms *list)
{
	if (list->mapped_size)
		munmap((void *)list->text, list->mapped_size);
	file_contents_free(&list->loaded);
	vec_free(&list->core);
	vec_free(&list->modules);
	*list = (struct kallsyms){ 0 };
}

static bool is_boundary(const char *name)
{
	return ends_with(name, "_text_start") || ends_with(name, "_text_end") ||
	       strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0 ||
	       strcmp(name, "_sinittext") == 0;
}

/* 0 for what is not code. The type letter stands two places before the name. */
static u32 rank_of(const char *listed, size_t length)
{
	char type = listed[-2], name[SYMBOL_MAX_LENGTH + 1];
	u8 binding = type == 'T' ? STB_GLOBAL : type == 't' ? STB_LOCAL : STB_WEAK;

	memcpy(name, listed, length);
	name[length] = '\0';
	if (!type || !strchr("TtWw", type) || strcmp(name, "_etext") == 0 ||
	    strcmp(name, "_einittext") == 0)
		return 0;
	return is_boundary(name) ? 1 : 2 + alias_rank(name, SIZE_MAX, binding);
}

static u64 size_at(const span_vec *part, size_t count)
{
	u64 start = part->items[count - 1].start;
	u64 gap = count < part->count ? part->items[count].start - start : UINT64_MAX;

	return gap <= FUNCTION_MAX_SIZE ? gap : PAGE_BYTES - start % PAGE_BYTES;
}

bool kallsyms_find(const struct kallsyms *list, const span_vec *part, u64 addr,
		   struct listed_symbol *ret)
{
	size_t count = spans_up_to(part, addr);
	struct listed_symbol best = { 0 };
	u32 best_rank = 0;

	if (!count)
		return false;
	best.start = part->items[count - 1].start;
	best.size = size_at(part, count);
	for (size_t i = 1;
	     i <= MIN(count, MAX_ALIASES) && part->items[count - i].start == best.start; i++) {
		const struct span *alias = &part->items[count - i];
		u32 rank = rank_of(list->text + alias->value, alias->size);

		if (rank > best_rank) {
			best.name = list->text + alias->value;
			best.name_length = alias->size;
			best_rank = rank;
		}
	}
	if (!best.name || addr - best.start >= best.size)
		return false;
	*ret = best;
	return true;
}

u64 kallsyms_address_of(const struct kallsyms *list, const char *name)
{
	vec_for_each(span, &list->core) {
		if (item_equals(list->text + span->value, span->size, name))
			return span->start;
	}
	return 0;
}
