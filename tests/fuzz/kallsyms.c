#include "binary/kallsyms.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void look_up_each(const struct kallsyms *list, const span_vec *part)
{
	vec_for_each(span, part) {
		u64 addr = span->start + span->value % 64;
		struct listed_symbol symbol;

		if (kallsyms_find(list, part, addr, &symbol) &&
		    (addr - symbol.start >= symbol.size || symbol.name_length > SYMBOL_MAX_LENGTH))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	SCOPED(kallsyms_free) struct kallsyms list = { 0 };

	error_free(kallsyms_parse(&list, (const char *)data, size));
	kallsyms_address_of(&list, "_text");
	look_up_each(&list, &list.core);
	look_up_each(&list, &list.modules);
	return 0;
}
