#include "support/unit.h"

#include "base/hash.h"

void check_error(struct error *err, const char *part, const char *file, int line)
{
	bool holds =
		err && (strstr(err->message, part) || (err->remedy && strstr(err->remedy, part)));

	if (!holds)
		print_error("wanted an error with '%s', got: %s\n", part,
			    err ? err->message : "none");
	error_free(err);
	if (!holds)
		_fail(file, line);
}

u64 random_below(u64 *seed, u64 bound)
{
	return hash_u64(hash_u64(++*seed)) % bound;
}
