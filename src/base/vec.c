#include "base/vec.h"

/* Vectors of all types share this layout. They are copied to it, since a cast would alias. */
typedef VEC(void) any_vec;

struct error *vec_grow(void *items_address, size_t *capacity, size_t count, size_t extra,
		       size_t width)
{
	size_t wanted, bytes;
	void *items;

	if (__builtin_add_overflow(count, extra, &wanted))
		return error_no_memory();
	wanted = MAX(wanted, MAX(*capacity * 2, 8));
	if (__builtin_mul_overflow(wanted, width, &bytes))
		return error_no_memory();
	memcpy(&items, items_address, sizeof(items));
	items = realloc(items, bytes);
	if (!items)
		return error_no_memory();
	memcpy(items_address, &items, sizeof(items));
	*capacity = wanted;
	return NULL;
}

void vec_free(void *vec)
{
	any_vec copy;

	memcpy(&copy, vec, sizeof(copy));
	free(copy.items);
	memset(vec, 0, sizeof(copy));
}
