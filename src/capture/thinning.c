#include "capture/thinning.h"

#define FREE_STACK_COST_NS (NS_PER_SECOND / THINNING_FREE_RATE)
#define FREE_BURST_NS (500 * NS_PER_MS)
#define SHORTEST_SPACING_NS NS_PER_MS

static bool take_free_stack(struct thinning *thinning, u64 time_ns)
{
	if (thinning->paid_until_ns > time_ns + FREE_BURST_NS)
		return false;
	thinning->paid_until_ns = MAX(thinning->paid_until_ns, time_ns) + FREE_STACK_COST_NS;
	return true;
}

/*
 * Beyond the free rate a thread keeps one stack for each stretch of its time, so a wait's chance
 * grows with its length, and one as long as the stretch always has its stack. Stretches grow with
 * the number of threads, which bounds the total.
 */
static bool is_kept(struct thinning *thinning, struct held_stack *held, u64 at_most_ns)
{
	u64 spacing_ns = MAX(SHORTEST_SPACING_NS, thinning->threads.count * FREE_STACK_COST_NS);

	held->unrepresented_ns += at_most_ns;
	if (held->unrepresented_ns < spacing_ns && !take_free_stack(thinning, held->time_ns))
		return false;
	held->unrepresented_ns = 0;
	return true;
}

static struct error *release(struct thinning *thinning, struct held_stack *held, struct sink *out)
{
	sink_write(out, held->record.data, held->record.size);
	thinning->kept++;
	return sink_flush(&held->record);
}

static struct error *add_thread(struct thinning *thinning, u32 tid, u64 time_ns, struct sink **ret)
{
	size_t index = thinning->threads.count;
	struct held_stack *held;

	TRY(vec_extend_to(&thinning->held, index + 1));
	TRY(table_set_number(&thinning->threads, tid, index));
	held = &thinning->held.items[index];
	held->time_ns = time_ns;
	held->unrepresented_ns = 0;
	held->record.size = 0;
	*ret = &held->record;
	return NULL;
}

struct error *thinning_offer(struct thinning *thinning, u32 tid, u64 time_ns, struct sink *out,
			     struct sink **ret)
{
	struct table_slot *slot = table_find(&thinning->threads, tid);
	struct held_stack *held;

	if (!slot)
		return add_thread(thinning, tid, time_ns, ret);
	held = &thinning->held.items[slot->number];
	/* The thread has changed CPUs, and the ring of its later switch was read first. */
	if (time_ns < held->time_ns) {
		bool keeps = is_kept(thinning, held, held->time_ns - time_ns);

		++*(keeps ? &thinning->kept : &thinning->thinned);
		*ret = keeps ? out : NULL;
		return NULL;
	}
	if (is_kept(thinning, held, time_ns - held->time_ns))
		TRY(release(thinning, held, out));
	else
		thinning->thinned++;
	thinning->held_bytes -= held->record.size;
	held->time_ns = time_ns;
	held->record.size = 0;
	*ret = &held->record;
	return NULL;
}

struct error *thinning_flush(struct thinning *thinning, struct sink *out)
{
	for (size_t i = 0; i < thinning->threads.count; i++)
		TRY(release(thinning, &thinning->held.items[i], out));
	table_free(&thinning->threads);
	thinning->held_bytes = 0;
	return NULL;
}

void thinning_free(struct thinning *thinning)
{
	vec_for_each(held, &thinning->held)
		sink_free(&held->record);
	vec_free(&thinning->held);
	table_free(&thinning->threads);
}
