#include "unwind/join.h"

#include "base/hash.h"

/* A frame is joined at only if it was seen this often under one caller for each change of caller.
 */
#define AGREEMENTS_PER_CONFLICT 50

/* The same for a frame that first turned up without its callers, having been reached unseen. */
#define AGREEMENTS_IF_SUDDEN 12

/* The edge of the copy moves by a frame or two with the depth of the leaf. */
#define EDGE_FRAMES 4

/* When a thread has gathered this many doubts, it starts afresh. */
#define DOUBTS_MAX 65536

/* Fits the number of a table slot. */
union doubt {
	u64 number;
	struct {
		u32 agreements;
		u16 conflicts;
		bool was_sudden;
	};
};

static bool frames_equal(const struct frame *a, const struct frame *b)
{
	return a->runtime_addr == b->runtime_addr && a->sp == b->sp && a->owner == b->owner &&
	       a->offset == b->offset && a->jit_entry == b->jit_entry &&
	       a->is_chained == b->is_chained;
}

static u64 key_of(const struct frame *frame)
{
	return hash_u64(frame->sp) + frame->runtime_addr;
}

static struct error *add_doubt(struct trails *trails, const struct frame *frame, bool is_conflict)
{
	struct table_slot *slot;
	union doubt doubt;

	if (trails->doubts.count >= DOUBTS_MAX)
		table_free(&trails->doubts);
	TRY(table_slot(&trails->doubts, key_of(frame), &slot));
	doubt.number = slot->number;
	if (!is_conflict)
		doubt.was_sudden = true;
	else if (doubt.conflicts < UINT16_MAX)
		doubt.conflicts++;
	slot->number = doubt.number;
	return NULL;
}

static bool is_trusted(const struct trails *trails, const struct trail_frame *at)
{
	const struct table_slot *slot = table_find(&trails->doubts, key_of(&at->frame));
	union doubt doubt = { .number = slot ? slot->number : 0 };
	u64 agreements = (u64)doubt.agreements + at->sightings;

	return agreements >= (u64)doubt.conflicts * AGREEMENTS_PER_CONFLICT &&
	       (!doubt.was_sudden || agreements >= AGREEMENTS_IF_SUDDEN);
}

/* How many of the trail's frames from `base` on are the sample's outermost ones. */
static size_t count_shared(const struct trail *trail, size_t base, const struct frame *frames,
			   size_t count)
{
	size_t shared = 0, most = MIN(count, trail->frames.count - base);

	while (shared < most &&
	       frames_equal(&trail->frames.items[base + shared].frame, &frames[count - 1 - shared]))
		shared++;
	return shared;
}

/* Keeps the trail's first `kept` frames, and puts the sample's first `count` on top. */
static struct error *replace_top(struct trail *trail, size_t kept, const struct frame *frames,
				 size_t count)
{
	trail->frames.count = kept;
	trail->tagged = MIN(trail->tagged, kept);
	TRY(vec_reserve(&trail->frames, count));
	while (count--)
		trail->frames.items[trail->frames.count++] =
			(struct trail_frame){ .frame = frames[count] };
	return NULL;
}

/*
 * Two stacks have parted at `kept`. A frame that stands in both all the same was reached from
 * different callers between two samples, so a join there could have been wrong.
 */
static struct error *note_conflicts(struct trails *trails, size_t kept, const struct frame *frames,
				    size_t count)
{
	const struct trail *trail = &trails->anchored;

	for (size_t old = kept; old < trail->frames.count && count > 0;) {
		const struct frame *before = &trail->frames.items[old].frame,
				   *now = &frames[count - 1];

		if (frames_equal(before, now))
			TRY(add_doubt(trails, now, true));
		old += before->sp >= now->sp;
		count -= now->sp >= before->sp;
	}
	return NULL;
}

/* Frames that leave the trail hand in their sightings, in case they come back. */
static void note_agreements(struct trails *trails, size_t kept)
{
	for (size_t i = kept; trails->doubts.count && i < trails->anchored.frames.count; i++) {
		const struct trail_frame *old = &trails->anchored.frames.items[i];
		struct table_slot *slot =
			old->sightings ? table_find(&trails->doubts, key_of(&old->frame)) : NULL;
		union doubt doubt;

		if (!slot)
			continue;
		doubt.number = slot->number;
		doubt.agreements = MIN((u64)doubt.agreements + old->sightings, UINT32_MAX);
		slot->number = doubt.number;
	}
}

/* Lays the sample on the anchored trail, with its outermost frame at `base`. */
static struct error *anchor(struct trails *trails, size_t base, const struct frame *frames,
			    size_t count)
{
	struct trail *trail = &trails->anchored;
	size_t shared = count_shared(trail, base, frames, count), kept = base + shared;

	/* Near the edge of a copy too few callers show for a sighting to prove anything. */
	for (size_t i = base ? base + count / 2 : 0; i < kept; i++)
		trail->frames.items[i].sightings++;
	TRY(note_conflicts(trails, kept, frames, count - shared));
	note_agreements(trails, kept);
	return replace_top(trail, kept, frames, count - shared);
}

/* Where the frame stands in the trail, or the trail's length. */
static size_t find_frame(const struct trail *trail, const struct frame *frame)
{
	for (size_t i = trail->frames.count; i-- > 0;) {
		if (frames_equal(&trail->frames.items[i].frame, frame))
			return i;
	}
	return trail->frames.count;
}

static struct error *try_join(struct trails *trails, const struct frame *frames, size_t count,
			      enum stack_end *end)
{
	const struct trail *trail = &trails->anchored;
	size_t base = find_frame(trail, &frames[count - 1]);

	if (base == trail->frames.count) {
		/* A lone frame comes from an empty copy, which says nothing of how fast calls go.
		 */
		for (size_t i = 1; count > 1 && i <= MIN(count, EDGE_FRAMES); i++)
			TRY(add_doubt(trails, &frames[count - i], false));
		return NULL;
	}
	if (base + count > JOIN_MAX_FRAMES || !is_trusted(trails, &trail->frames.items[base]))
		return NULL;
	*end = STACK_JOINED;
	return anchor(trails, base, frames, count);
}

struct error *trails_follow(struct trails *trails, const struct frame *frames, size_t count,
			    bool may_join, enum stack_end *end, struct trail **ret)
{
	bool is_unwound = count && frames[0].sp;
	size_t shared;

	*ret = &trails->anchored;
	if (is_unwound && *end == STACK_WHOLE)
		return anchor(trails, 0, frames, count);
	if (is_unwound && *end == STACK_CUT && may_join) {
		TRY(try_join(trails, frames, count, end));
		if (*end == STACK_JOINED)
			return NULL;
	}
	*ret = &trails->loose;
	shared = count_shared(&trails->loose, 0, frames, count);
	return replace_top(&trails->loose, shared, frames, count - shared);
}

u64 trails_depth_of(const struct trails *trails, const struct frame *frame)
{
	u64 root_sp = trails->anchored.frames.count ? trails->anchored.frames.items[0].frame.sp : 0;

	return frame->sp && root_sp > frame->sp ? root_sp - frame->sp : 0;
}

void trails_free(struct trails *trails)
{
	vec_free(&trails->anchored.frames);
	vec_free(&trails->loose.frames);
	table_free(&trails->doubts);
	*trails = (struct trails){ 0 };
}
