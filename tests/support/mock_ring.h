/* Rings in plain memory, written to as the kernel writes to its own. They abort without memory. */
#pragma once

#include "capture/ring.h"
#include "perfdata/record.h"

/* The ids of the one event that mock_info describes. */
#define MOCK_ID 100
#define MOCK_TWIN_ID 101

struct mock_ring {
	struct ring *ring;
	const struct perf_event_attr *attr;
	u64 unreported; /* losses since the last LOST record */
	struct sink encoded;
};

/* One event with stack copies of `stack_size` bytes, and a field that follows them. */
void mock_info(struct recording_info *info, u32 stack_size);

/* Its first record will lie at `position`, a multiple of 8. */
void mock_ring_open(struct mock_ring *mock, struct ring *ring, const struct recording_info *info,
		    u64 size, u64 position);
void mock_ring_close(struct mock_ring *mock);

/* False, and counted as lost, if there is no room. */
bool mock_ring_put(struct mock_ring *mock, const struct record *record);

/* A sample whose stack is `filled` bytes of mock_stack_byte, with 0xff behind them. Its weight is
 * ~time_ns. */
bool mock_ring_sample(struct mock_ring *mock, u32 tid, u64 time_ns, u64 id, u32 filled);

static inline u8 mock_stack_byte(u64 time_ns, size_t at)
{
	return (time_ns + at) % 251;
}
