/* Finds the sections of call frame information, and lists the functions in them. */
#include "binary/frames.h"

#include "binary/decompress.h"
#include <dwarf.h>
#include <elfutils/libdw.h>

#define ENCODING_FORMAT 0x0f
#define ENCODING_BASE 0x70
#define LEB_MORE 0x80

/* No architecture numbers its registers higher. */
#define MAX_REGISTER 8192

struct frame_section frame_section_of_eh_frame(const struct elf_file *file)
{
	const struct elf_section *frames = elf_file_section(file, ".eh_frame");
	const struct elf_section *index = elf_file_section(file, ".eh_frame_hdr");

	if (!frames)
		return (struct frame_section){ 0 };
	return (struct frame_section){
		.format = file->format,
		.bytes = frames->bytes,
		.addr = frames->addr,
		.index = index ? index->bytes : (struct bytes){ 0 },
		.index_addr = index ? index->addr : 0,
	};
}

struct error *frame_section_of_debug_frame(const struct elf_file *file, struct arena *arena,
					   struct frame_section *ret)
{
	*ret = (struct frame_section){ .is_debug_frame = true };
	if (!file)
		return NULL;
	ret->format = file->format;
	return decompress_section(file, elf_file_section(file, ".debug_frame"), arena, &ret->bytes);
}

/* Fails the cursor on the formats of varying length, which no toolchain uses for addresses. */
static u64 read_encoded(const struct elf_format *format, struct cursor *cursor, u8 encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return elf_word(format, cursor);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (i32)cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->failed = true;
		return 0;
	}
}

/* How the entries that share `cie` store their addresses. */
static u8 address_encoding(const struct elf_format *format, const Dwarf_CIE *cie)
{
	struct cursor data =
		cursor_over(cie->augmentation_data, cie->augmentation_data_size, format->swap);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data);
		if (*letter == 'L')
			cursor_u8(&data);
		else if (*letter == 'P')
			read_encoded(format, &data, cursor_u8(&data));
	}
	return DW_EH_PE_absptr;
}

static int read_entry(const struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *ret)
{
	bool is_little = section->format.swap != (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = section->format.is_64_bit ? ELFCLASS64 : ELFCLASS32,
		[EI_DATA] = is_little ? ELFDATA2LSB : ELFDATA2MSB,
	};
	Elf_Data data = { .d_buf = (void *)section->bytes.data, .d_size = section->bytes.size };

	return dwarf_next_cfi(identity, &data, !section->is_debug_frame, offset, next, ret);
}

static u8 encoding_at(const struct frame_section *section, Dwarf_Off cie_offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (cie_offset >= section->bytes.size ||
	    read_entry(section, cie_offset, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	return address_encoding(&section->format, &entry.cie);
}

static struct error *add_function(const struct frame_section *section, const Dwarf_FDE *fde,
				  u8 encoding, span_vec *ret)
{
	struct cursor cursor = cursor_over(fde->start, fde->end - fde->start, section->format.swap);
	u64 start = read_encoded(&section->format, &cursor, encoding);
	u64 size = read_encoded(&section->format, &cursor, encoding);

	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		start += section->addr + (fde->start - section->bytes.data);
	if (!section->format.is_64_bit)
		start = (u32)start;
	/* Linkers leave the entries of discarded functions at address 0. */
	return cursor.failed || !start || !size ? NULL : spans_add(ret, start, size, 0);
}

struct error *frame_section_functions(const struct frame_section *section, span_vec *ret)
{
	Dwarf_Off cie_offset = -1;
	u8 encoding = DW_EH_PE_omit;

	for (Dwarf_Off offset = 0, next; offset < section->bytes.size; offset = next) {
		Dwarf_CFI_Entry entry;

		if (read_entry(section, offset, &next, &entry) != 0 || next <= offset)
			break;
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end < entry.fde.start)
			continue;
		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			encoding = encoding_at(section, cie_offset);
		}
		TRY(add_function(section, &entry.fde, encoding, ret));
	}
	return NULL;
}

static u64 read_uleb(struct cursor *cursor)
{
	u64 value = 0;
	u8 byte = LEB_MORE;

	for (unsigned shift = 0; shift < 64 && (byte & LEB_MORE); shift += 7) {
		byte = cursor_u8(cursor);
		value |= (u64)(byte & ~LEB_MORE) << shift;
	}
	return value;
}

/* An operand is a register, a number, a block, an address, or so many bytes. */
static const char *operands_of(u8 opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_set_loc] = "a",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rn",
		[DW_CFA_def_cfa] = "nn",
		[DW_CFA_def_cfa_register] = "n",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "nn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_MIPS_advance_loc8] = "8",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < DW_CFA_advance_loc)
		return operands[opcode] ?: "";
	return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

static bool are_instructions_sane(const struct elf_format *format, struct cursor *code, u8 encoding)
{
	while (cursor_left(code) && !code->failed) {
		for (const char *operand = operands_of(cursor_u8(code)); *operand; operand++) {
			u64 value = strchr("rnb", *operand) ? read_uleb(code) : 0;

			if (*operand == 'r' && value > MAX_REGISTER)
				return false;
			if (*operand == 'a')
				read_encoded(format, code, encoding);
			else if (*operand != 'r' && *operand != 'n')
				cursor_take(code, *operand == 'b' ? value : (u64)(*operand - '0'),
					    1);
		}
	}
	return !code->failed;
}

static bool is_function_sane(const struct frame_section *section, const Dwarf_FDE *fde)
{
	const struct elf_format *format = &section->format;
	Dwarf_CFI_Entry common;
	struct cursor code;
	Dwarf_Off next;
	u8 encoding;

	if (fde->end < fde->start || fde->CIE_pointer >= section->bytes.size ||
	    read_entry(section, fde->CIE_pointer, &next, &common) != 0 || !dwarf_cfi_cie_p(&common))
		return false;
	encoding = address_encoding(format, &common.cie);
	code = cursor_over(common.cie.initial_instructions,
			   common.cie.initial_instructions_end - common.cie.initial_instructions,
			   format->swap);
	if (!are_instructions_sane(format, &code, encoding))
		return false;
	code = cursor_over(fde->start, fde->end - fde->start, format->swap);
	read_encoded(format, &code, encoding);
	read_encoded(format, &code, encoding);
	cursor_take(&code,
		    common.cie.augmentation[0] == 'z' ? read_uleb(&code)
						      : common.cie.fde_augmentation_data_size,
		    1);
	return are_instructions_sane(format, &code, encoding);
}

bool frame_section_is_sane(const struct frame_section *section)
{
	for (Dwarf_Off offset = 0, next; offset < section->bytes.size; offset = next) {
		Dwarf_CFI_Entry entry;
		int result = read_entry(section, offset, &next, &entry);

		if (result != 0)
			return result > 0;
		if (next <= offset ||
		    (!dwarf_cfi_cie_p(&entry) && !is_function_sane(section, &entry.fde)))
			return false;
	}
	return true;
}
