/*
 * Nearly all frames need only the stack pointer, the frame pointer and the return address, so the
 * first walk follows just those. If it meets a rule that rests on another register, the stack is
 * walked again with all of them.
 */
#include "unwind/unwinder.h"

#include "unwind/rules.h"

/* A frame pointer further than this above the stack pointer is taken for some other value. */
#define PLAUSIBLE_FRAME_SIZE (256 * KIB)

struct unwinder {
	struct rule_cache rules;
};

struct walk {
	struct machine machine;
	bool follows_all_registers;
	bool pc_is_exact; /* it was interrupted there, so it is not a return address */
	bool in_system_call;
	bool came_by_frame_pointer;
	bool crossed_missing_binary;
};

struct error *unwinder_create(u32 index, u32 count, struct unwinder **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return error_no_memory();
	(*ret)->rules.next_ticket = index + 1;
	(*ret)->rules.ticket_step = count;
	return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	free(unwinder);
}

static inline enum step_result step_quickly(struct machine *machine, const struct rule *rule)
{
	const struct arch *arch = machine->arch;
	u8 base = rule->kind == RULE_FROM_SP ? arch->sp : arch->fp;
	u64 cfa = machine->registers[base] + rule->cfa_offset, pc;

	if (!(machine->known >> base & 1))
		return STEP_UNKNOWN_REGISTER;
	if (!machine_read(machine, cfa + rule->return_offset, &pc))
		return cfa + rule->return_offset < machine->stack_addr ? STEP_INVALID
								       : STEP_PAST_COPY;
	machine->known &= 1U << arch->sp | 1U << arch->fp;
	/* This fails only for a slot below sp, which an epilogue has popped already. */
	if (rule->fp_offset &&
	    machine_read(machine, cfa + rule->fp_offset, &machine->registers[arch->fp]))
		machine->known |= 1U << arch->fp;
	machine->registers[arch->sp] = cfa;
	machine->pc = pc & arch->return_mask;
	return STEP_DONE;
}

static enum step_result step_by_frame_pointer(struct walk *walk, bool came_the_same_way)
{
	struct machine *machine = &walk->machine;
	const struct arch *arch = machine->arch;
	u64 fp = machine->registers[arch->fp];
	enum step_result result;

	if (!machine_knows(machine, arch->fp))
		return STEP_UNKNOWN_REGISTER;
	/* A zero ends a chain of frame pointers, but outside one it could be any value. */
	if (fp == 0 && came_the_same_way)
		return STEP_OUTERMOST;
	if (fp - machine->registers[arch->sp] > PLAUSIBLE_FRAME_SIZE || fp % arch->word_size)
		return STEP_INVALID;
	result = machine_step(machine, &arch->with_frame_pointer);
	walk->came_by_frame_pointer = true;
	return result == STEP_DONE && machine->pc == 0 && !came_the_same_way ? STEP_INVALID
									     : result;
}

static enum step_result step_without_row(struct walk *walk, const struct rule *rule,
					 const struct code_range *range, bool came_by_frame_pointer)
{
	const struct arch *arch = walk->machine.arch;
	bool may_be_calling = range->is_vdso && arch->in_vdso_call && walk->pc_is_exact;
	enum step_result result = STEP_INVALID;

	if (rule->kind == RULE_NO_FRAME && walk->pc_is_exact)
		return machine_step(&walk->machine, &arch->on_entry);
	/* The vdso is built with frame pointers. Of another binary we cannot know. */
	walk->crossed_missing_binary |= rule->kind == RULE_NO_BINARY && !range->is_vdso;
	if (!may_be_calling || !walk->in_system_call)
		result = step_by_frame_pointer(walk, came_by_frame_pointer);
	/* A sample that falls due during a system call is often taken just after its return. */
	if (may_be_calling && result != STEP_DONE)
		result = machine_step(&walk->machine, arch->in_vdso_call);
	return result;
}

static inline enum step_result step(struct walk *walk, const struct rule *rule,
				    const struct code_range *range)
{
	struct machine *machine = &walk->machine;
	u64 sp = machine->registers[machine->arch->sp];
	bool left_signal = rule->kind == RULE_TRAMPOLINE ||
			   (rule->kind == RULE_GENERAL && rule->row->is_signal_frame);
	bool came_by_frame_pointer = walk->came_by_frame_pointer;
	enum step_result result;

	walk->came_by_frame_pointer = false;
	if (rule->kind <= RULE_FROM_FP && !walk->follows_all_registers)
		result = step_quickly(machine, rule);
	else if (rule->kind <= RULE_OUTERMOST)
		result = rule->row ? machine_step(machine, rule->row) : STEP_OUTERMOST;
	else if (rule->kind == RULE_TRAMPOLINE)
		result = machine_leave_signal(machine);
	else
		result = step_without_row(walk, rule, range, came_by_frame_pointer);
	if (result != STEP_DONE)
		return result;
	/* Only a handler's own stack lies anywhere, and only an interrupted leaf has no frame. */
	if (!left_signal && machine->registers[machine->arch->sp] < sp + !walk->pc_is_exact)
		return STEP_INVALID;
	walk->pc_is_exact = left_signal;
	walk->in_system_call = false;
	return machine->pc || left_signal ? STEP_DONE : STEP_OUTERMOST;
}

/* STEP_DONE as the result means that the limit on frames was reached. */
static struct error *walk_stack(struct unwinder *unwinder, struct walk *walk,
				const struct code_finder *finder, frame_vec *frames,
				enum step_result *ret)
{
	const struct machine *machine = &walk->machine;
	struct code_range range = { 0 };

	*ret = STEP_DONE;
	for (size_t depth = 0; depth < UNWIND_MAX_FRAMES && *ret == STEP_DONE; depth++) {
		u64 addr = machine->pc - !walk->pc_is_exact;
		const struct rule *rule;
		struct frame *frame;

		TRY(code_find(finder, addr, &range));
		if (!range.is_mapped && depth > 0) {
			*ret = STEP_INVALID;
			break;
		}
		TRY(rule_find(&unwinder->rules, machine->arch, &range, addr, &rule));
		TRY(vec_reserve(frames, 1));
		frame = &frames->items[frames->count++];
		*frame = frame_in(&range, addr, machine->registers[machine->arch->sp]);
		frame->ticket = rule->ticket;
		*ret = step(walk, rule, &range);
	}
	return NULL;
}

static enum stack_end end_of(const struct walk *walk, enum step_result result)
{
	if (walk->crossed_missing_binary)
		return STACK_NO_BINARY;
	switch (result) {
	case STEP_OUTERMOST:
		return STACK_WHOLE;
	case STEP_PAST_COPY:
		return STACK_CUT;
	case STEP_DONE:
		return STACK_TOO_DEEP;
	default:
		return STACK_NO_RULE;
	}
}

struct error *unwind(struct unwinder *unwinder, const struct machine *start, bool in_kernel,
		     const struct code_finder *finder, frame_vec *frames, enum stack_end *ret)
{
	size_t first = frames->count;

	for (bool follows_all = false;; follows_all = true) {
		struct walk walk = { .machine = *start,
				     .follows_all_registers = follows_all,
				     .pc_is_exact = true,
				     .in_system_call = in_kernel };
		enum step_result result;

		frames->count = first;
		TRY(walk_stack(unwinder, &walk, finder, frames, &result));
		if (result != STEP_UNKNOWN_REGISTER || follows_all) {
			*ret = end_of(&walk, result);
			return NULL;
		}
	}
}
