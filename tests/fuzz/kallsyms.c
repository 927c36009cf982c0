#include "binary/kallsyms.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void look_up_each(const struct kallsyms *list, const span_vec *part)
{
	vec_for_each(span, part) {
		u64 addr = span->start + span->value % 64;
		struct symbol symbol;

		if (kallsyms_find(list, part, addr, &symbol) &&
		    (addr - symbol.start >= symbol.size || strlen(symbol.name) > SYMBOL_MAX_LENGTH))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct file_contents text = { calloc(1, size + 1), size };
	SCOPED(kallsyms_free) struct kallsyms list = { 0 };

	if (!text.data)
		return 0;
	memcpy(text.data, data, size);
	error_free(kallsyms_parse(&list, &text));
	kallsyms_address_of(&list, "_text");
	look_up_each(&list, &list.core);
	look_up_each(&list, &list.modules);
	return 0;
}
