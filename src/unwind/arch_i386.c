#include "unwind/arch.h"

#include <elf.h>

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	IP
};

/* __kernel_vsyscall has pushed cx, dx and bp. A 64-bit recorder has no 32-bit vdso to keep. */
static const struct cfi_row in_kernel_vsyscall = {
	.cfa = { .kind = CFI_REGISTER_PLUS, .reg = SP, .offset = 16 },
	.registers[BP] = { .kind = CFI_AT_CFA, .offset = -16 },
	.registers[IP] = { .kind = CFI_AT_CFA, .offset = -4 },
	.return_column = IP,
};

const struct arch arch_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.sp = SP,
	.fp = BP,
	.pc = IP,
	.perf_pc = 8,
	.from_perf = { AX + 1, BX + 1, CX + 1, DX + 1, SI + 1, DI + 1, BP + 1, SP + 1, IP + 1 },
	.return_mask = UINT32_MAX,
	.with_frame_pointer = {
		.cfa = { .kind = CFI_REGISTER_PLUS, .reg = BP, .offset = 8 },
		.registers[BP] = { .kind = CFI_AT_CFA, .offset = -8 },
		.registers[IP] = { .kind = CFI_AT_CFA, .offset = -4 },
		.return_column = IP,
	},
	.on_entry = {
		.cfa = { .kind = CFI_REGISTER_PLUS, .reg = SP, .offset = 4 },
		.registers[IP] = { .kind = CFI_AT_CFA, .offset = -4 },
		.return_column = IP,
	},
	.in_vdso_call = &in_kernel_vsyscall,
	.return_code = { 0xc3 },
	.return_code_size = 1,
};
