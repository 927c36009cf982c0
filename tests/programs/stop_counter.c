/*
 * Makes the file "ready", then prints the name of each stop signal that it gets, until the file
 * "done" exists.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	const struct timespec pause = { .tv_nsec = 10000000 };
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	close(creat("ready", 0600));
	for (;;) {
		int is_last = access("done", F_OK) == 0;
		int number = sigtimedwait(&stops, NULL, &pause);

		if (number > 0)
			dprintf(STDOUT_FILENO, "%s\n",
				number == SIGINT    ? "INT"
				: number == SIGTERM ? "TERM"
						    : "HUP");
		else if (is_last)
			return 5;
	}
}
