#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define LIST_MAX_NUMBERS (1U << 20)

struct unit {
	const char *suffix;
	u64 factor;
};

static const char *skip_blanks(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Reads a whole number and the blanks around it. */
static bool scan_u64(const char **text, u64 *ret)
{
	const char *start = skip_blanks(*text);
	char *end;

	if (!isdigit((unsigned char)*start))
		return false;
	errno = 0;
	*ret = strtoull(start, &end, strncasecmp(start, "0x", 2) == 0 ? 16 : 10);
	*text = skip_blanks(end);
	return errno == 0;
}

static bool scan_double(const char **text, double *ret)
{
	char *end;

	*ret = strtod(*text, &end);
	if (end == *text)
		return false;
	*text = skip_blanks(end);
	return isfinite(*ret) && *ret >= 0;
}

struct error *parse_u64(const char *text, u64 max, u64 *ret)
{
	const char *rest = text;

	if (!scan_u64(&rest, ret) || *rest)
		return error_usage("'%s' is not a whole number", text);
	if (*ret > max)
		return error_usage("'%s' is too large: the most is %" PRIu64, text, max);
	return NULL;
}

struct error *parse_double(const char *text, double *ret)
{
	const char *rest = text;

	if (!scan_double(&rest, ret) || *rest)
		return error_usage("'%s' is not a number of 0 or more", text);
	return NULL;
}

static bool scan_quantity(const char *text, const struct unit *units, size_t count, u64 *ret)
{
	double number;

	if (!scan_double(&text, &number))
		return false;
	for (size_t i = 0; i < count; i++) {
		double scaled = number * (double)units[i].factor;

		if (strcasecmp(text, units[i].suffix) == 0 && scaled < 0x1p63) {
			*ret = (u64)llround(scaled);
			return true;
		}
	}
	return false;
}

struct error *parse_size(const char *text, u64 *ret)
{
	static const struct unit units[] = {
		{ "", 1 },    { "B", 1 },    { "K", KIB },	 { "KB", KIB },
		{ "M", MIB }, { "MB", MIB }, { "G", MIB * KIB }, { "GB", MIB * KIB },
	};

	if (!scan_quantity(text, units, ARRAY_COUNT(units), ret))
		return error_usage("'%s' is not a size such as 512K, 100M or 2G", text);
	return NULL;
}

struct error *parse_duration(const char *text, u64 *ret_ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "", NS_PER_SECOND },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ "d", 86400 * NS_PER_SECOND },
	};

	if (!scan_quantity(text, units, ARRAY_COUNT(units), ret_ns))
		return error_usage("'%s' is not a length of time such as 500ms, 30s or 5m", text);
	return NULL;
}

static bool scan_range(const char **text, u64 *first, u64 *last)
{
	if (!scan_u64(text, first))
		return false;
	*last = *first;
	if (**text == '-') {
		++*text;
		if (!scan_u64(text, last))
			return false;
	}
	return *first <= *last && *last <= INT32_MAX && (**text == ',' || !**text);
}

struct error *parse_number_list(const char *text, u32_vec *ret)
{
	const char *rest = text;
	u64 first, last;

	do {
		if (!scan_range(&rest, &first, &last))
			return error_usage("'%s' is not a list of numbers such as 0-3,8", text);
		if (ret->count + (last - first) >= LIST_MAX_NUMBERS)
			return error_usage("'%s' holds more than %u numbers", text,
					   LIST_MAX_NUMBERS);
		while (first <= last)
			TRY(vec_push(ret, first++));
	} while (*rest++);
	return NULL;
}

bool parse_next_item(const char **list, const char **item, size_t *length)
{
	*item = *list + strspn(*list, ",");
	*length = strcspn(*item, ",");
	*list = *item + *length;
	return *length > 0;
}
