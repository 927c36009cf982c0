/* Burns its argument in milliseconds (150) at main > outer > middle (inlined) > inner > burn. */
#include "burn.h"
#include <stdlib.h>

NAMED void inner(long milliseconds)
{
	burn(milliseconds);
	NO_TAIL_CALL();
}

static inline __attribute__((always_inline)) void middle(long milliseconds)
{
	inner(milliseconds);
	NO_TAIL_CALL();
}

NAMED void outer(long milliseconds)
{
	middle(milliseconds);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
#ifdef SECRET
	volatile char secret[] = SECRET;

	(void)secret[0];
#endif
	outer(argc > 1 ? strtol(argv[1], NULL, 10) : 150);
	NO_TAIL_CALL();
	return 0;
}
