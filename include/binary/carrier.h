/*
 * Hands chosen sections to libdw, inside an ELF file that is made up for them. Given the real file,
 * libdw would decompress every section, fail on zstd, and open other files by untrusted names.
 */
#pragma once

#include "binary/elf_file.h"
#include <elfutils/libdw.h>
#include <errno.h>

#define CARRIER_MAX_PARTS 12

struct carrier_part {
	const char *name;
	struct bytes bytes; /* borrowed; an empty part is left out */
	u64 addr;
};

/* All zeros is a closed one. */
struct carrier {
	void *headers;
	Elf *elf;
	Dwarf *dwarf; /* after carrier_begin_dwarf, if libdw accepts the parts */
};

MUST_CHECK struct error *carrier_open(struct carrier *carrier, const struct elf_format *format,
				      const struct carrier_part *parts, size_t count);
MUST_CHECK struct error *carrier_begin_dwarf(struct carrier *carrier);
void carrier_close(struct carrier *carrier);

/*
 * For a call of libdw or libelf that failed, with errno cleared before it. Damage is no error, and
 * their own codes are not public, so errno tells when it was memory that lacked.
 */
static inline MUST_CHECK struct error *carrier_failure(void)
{
	return errno == ENOMEM ? error_no_memory() : NULL;
}

/*
 * libdw exits when it runs out of memory, unless it is left by a jump. So every use of a `dwarf`
 * runs under this function, and `work` holds nothing on its stack that needs releasing. After an
 * error the handle is only fit to be closed.
 */
MUST_CHECK struct error *carrier_run(struct error *(*work)(void *context), void *context);
