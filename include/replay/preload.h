/*
 * Reads the symbols and debug information of modules on a thread of its own, as they turn up in
 * stacks. The first name of a module can take as long as unwinding a whole recording.
 */
#pragma once

#include "replay/stacks.h"

struct preloader;

/* It must be destroyed before the modules are. */
MUST_CHECK struct error *preloader_create(enum naming naming, struct preloader **ret);
void preloader_destroy(struct preloader *preloader);

/* Looks at the locations that are new since the last call. Unless `wanted`, it only skips them. */
MUST_CHECK struct error *preloader_follow(struct preloader *preloader, const struct stacks *stacks,
					  bool wanted);

/* True while naming would have to wait for it. */
bool preloader_is_busy(const struct preloader *preloader);
