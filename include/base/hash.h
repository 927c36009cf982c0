/* The hash functions of the in-memory tables. Their values are never stored in files. */
#pragma once

#include "base/common.h"

static inline u64 hash_u64(u64 value)
{
	value = (value ^ (value >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return value ^ (value >> 29);
}

static inline u64 hash_bytes(const void *data, size_t size)
{
	const u8 *bytes = data;
	u64 hash = size, word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_u64(hash + word);
	}
	word = 0;
	if (size)
		memcpy(&word, bytes, size);
	return hash_u64(hash + word);
}
