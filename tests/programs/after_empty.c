/* clang gives `empty` no instructions, so it starts where `hot` does. */
volatile unsigned long sink;

void empty(void)
{
	__builtin_unreachable();
}

__attribute__((noinline)) void hot(void)
{
	for (long i = 0; i < 200000000; i++)
		sink += i;
}

int main(void)
{
	hot();
	return 0;
}
