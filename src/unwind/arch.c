#include "unwind/arch.h"

#if defined(__x86_64__) || defined(__i386__)
#define THIS_MACHINE "x86_64"
#elif defined(__aarch64__)
#define THIS_MACHINE "aarch64"
#else
#define THIS_MACHINE "unknown"
#endif

const struct arch *arch_find(const char *name, bool is_32_bit_task)
{
	if (!name)
		name = THIS_MACHINE;
	if (strcmp(name, "x86_64") == 0 || (name[0] == 'i' && ends_with(name, "86")))
		return is_32_bit_task ? &arch_i386 : &arch_x86_64;
	if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
		return is_32_bit_task ? NULL : &arch_aarch64;
	return NULL;
}
