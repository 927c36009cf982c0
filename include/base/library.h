/*
 * Libraries that are loaded when first needed. Linking one that has large tables, or many libraries
 * of its own, would cost every command milliseconds.
 */
#pragma once

#include "config.h"

/* NULL if the library or the symbol is missing. The library stays loaded. */
void *library_symbol(const char *soname, const char *name);

/* A pointer to a function that the library's header declares. A static binary has it linked in. */
#if STATIC_BINARY
#define LIBRARY_FUNCTION(soname, function) (&(function))
#else
#define LIBRARY_FUNCTION(soname, function) \
	((__typeof__(function) *)library_symbol(soname, #function))
#endif
