#include "capture/sideband.h"

#include "base/cursor.h"
#include "base/hash.h"

/* A file that could not be opened gets another prompt attempt after this long. */
#define MEMORY_NS (10 * NS_PER_SECOND)

/* A CPU that does nothing but map code writes less than this. */
#define PEAK_BYTES_PER_MS (16 * KIB)

/* In an MMAP2 record: where the build id or inode lies, and where the name does. */
#define MAP_IDENTITY_OFFSET 40
#define MAP_IDENTITY_SIZE 24
#define MAP_NAME_OFFSET 72

static bool is_news(struct sideband *sideband, const struct perf_event_header *header)
{
	const u8 *bytes = (const u8 *)header;
	u64 hash;
	u32 *slot;

	if (header->type != PERF_RECORD_MMAP2 || header->size <= MAP_NAME_OFFSET ||
	    (header->misc & PERF_RECORD_MISC_MMAP_DATA))
		return false;
	hash = hash_bytes(bytes + MAP_IDENTITY_OFFSET, MAP_IDENTITY_SIZE);
	/* Generated code has no identity, but each process has its own file of names for it. */
	if (bytes[MAP_NAME_OFFSET] == '/' && bytes[MAP_NAME_OFFSET + 1] == '/')
		hash = hash_u64(load_u32(header + 1, false));
	slot = &sideband->seen[hash % SIDEBAND_SEEN_SLOTS];
	if (*slot == hash >> 32)
		return false;
	*slot = hash >> 32;
	return true;
}

/* The event that carries the sideband is not in the file, so its records pass as the first's. */
static void take(struct sideband *sideband, const struct perf_event_header *header)
{
	const struct event_info *first = sideband->info->events.items[0];

	if (header->type == PERF_RECORD_LOST) {
		sideband->lost += load_u64((const u8 *)(header + 1) + sizeof(u64), false);
		return;
	}
	sideband->has_news |= is_news(sideband, header);
	if (first->attr.sample_type & PERF_SAMPLE_IDENTIFIER) {
		sink_write(&sideband->records, header, header->size - sizeof(u64));
		sink_u64(&sideband->records, first->ids.items[0]);
	} else {
		sink_write(&sideband->records, header, header->size);
	}
}

bool sideband_gather(struct sideband *sideband, u64 now_ns)
{
	const struct perf_event_header *header;
	bool found = false;

	if (now_ns >= sideband->forget_at_ns) {
		memset(sideband->seen, 0, sizeof(sideband->seen));
		sideband->forget_at_ns = now_ns + MEMORY_NS;
	}
	vec_for_each(ring, &sideband->rings) {
		ring_refresh(*ring);
		while ((header = ring_next(*ring, sideband->scratch))) {
			take(sideband, header);
			found = true;
		}
	}
	return found;
}

struct error *sideband_hand_over(struct sideband *sideband, struct batch *batch)
{
	struct sink empty = batch->sideband;

	batch->sideband = sideband->records;
	batch->tally.sideband_lost += sideband->lost;
	sideband->records = empty;
	sideband->lost = 0;
	sideband->has_news = false;
	return sink_flush(&batch->sideband);
}

u64 sideband_patience_ns(const struct sideband *sideband)
{
	u64 size = sideband->rings.count ? sideband->rings.items[0]->size : 0;

	return MAX(size / PEAK_BYTES_PER_MS, 1) * NS_PER_MS;
}

void sideband_free(struct sideband *sideband)
{
	vec_free(&sideband->rings);
	sink_free(&sideband->records);
}
