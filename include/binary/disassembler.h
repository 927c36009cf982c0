/* Machine code as text, for x86-64, i386 and aarch64. The only home of capstone. */
#pragma once

#include "base/error.h"

#define INSTRUCTION_MAX_SIZE 15

struct instruction {
	u32 size; /* never 0 */
	bool has_target;
	u64 target_addr; /* of a direct call or jump */
	char text[208];	 /* what cannot be decoded is shown as its bytes */
};

struct disassembler;

/* Fails, with the remedy, if capstone was not built in or cannot be loaded. */
MUST_CHECK struct error *disassembler_check(void);

/* `machine` is an EM_* number. The syntax is AT&T's unless `intel_syntax`. */
MUST_CHECK struct error *disassembler_create(u16 machine, bool intel_syntax,
					     struct disassembler **ret);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_DROP(disassembler)

/* Decodes the first instruction of `size` bytes (at least one) that lie at `elf_addr`. */
void disassembler_decode(struct disassembler *disassembler, const u8 *code, size_t size,
			 u64 elf_addr, struct instruction *ret);
