#include "unwind/arch.h"

#include <elf.h>

enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	IP
};

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const struct cfi_row in_python_stub = {
	.cfa = { .kind = CFI_REGISTER_PLUS, .reg = SP, .offset = 16 },
	.registers[IP] = { .kind = CFI_AT_CFA, .offset = -8 },
	.return_column = IP,
};

const struct arch arch_x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.sp = SP,
	.fp = BP,
	.pc = IP,
	.perf_pc = 8,
	.from_perf = { AX + 1, BX + 1, CX + 1, DX + 1, SI + 1, DI + 1, BP + 1, SP + 1, IP + 1,
		       [16] = R8 + 1, R9 + 1, R10 + 1, R11 + 1, R12 + 1, R13 + 1, R14 + 1, R15 + 1 },
	.return_mask = UINT64_MAX,
	.with_frame_pointer = {
		.cfa = { .kind = CFI_REGISTER_PLUS, .reg = BP, .offset = 16 },
		.registers[BP] = { .kind = CFI_AT_CFA, .offset = -16 },
		.registers[IP] = { .kind = CFI_AT_CFA, .offset = -8 },
		.return_column = IP,
	},
	.on_entry = {
		.cfa = { .kind = CFI_REGISTER_PLUS, .reg = SP, .offset = 8 },
		.registers[IP] = { .kind = CFI_AT_CFA, .offset = -8 },
		.return_column = IP,
	},
	.in_python_stub = &in_python_stub,
	.python_stub_size = 11,
	.return_code = { 0xc3 },
	.return_code_size = 1,
};
