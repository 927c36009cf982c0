#include "base/arena.h"

/* Blocks double from the first size to the last, so that a small arena stays small. */
#define FIRST_BLOCK (1 * KIB)
#define LARGEST_BLOCK (256 * KIB)

struct arena_block {
	struct arena_block *next;
	_Alignas(8) u8 bytes[];
};

static bool add_block(struct arena *arena, size_t least)
{
	size_t size = MAX(least, MIN(MAX(arena->size * 2, FIRST_BLOCK), LARGEST_BLOCK));
	struct arena_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return false;
	block->next = arena->blocks;
	*arena = (struct arena){ .blocks = block, .size = size };
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	void *memory;

	if (size > SIZE_MAX / 2)
		return NULL;
	size = align_up(size, 8);
	if ((!arena->blocks || size > arena->size - arena->used) && !add_block(arena, size))
		return NULL;
	memory = arena->blocks->bytes + arena->used;
	arena->used += size;
	return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);

	if (copy && size)
		memcpy(copy, data, size);
	return copy;
}

char *arena_string(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	if (copy) {
		memcpy(copy, text, length);
		copy[length] = '\0';
	}
	return copy;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct arena){ 0 };
}
