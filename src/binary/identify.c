/* Tells which build a file is. */
#include "binary/cache.h"

#include "base/file.h"
#include <elfutils/libdwelf.h>
#include <endian.h>
#include <errno.h>
#include <lzma.h>

#define READ_STEP (256 * KIB)

/* Closes `elf`, which may be NULL. False if it is not ELF. */
static bool take_build_id(Elf *elf, struct build_id *ret)
{
	bool is_elf = elf_kind(elf) == ELF_K_ELF;
	const void *bytes;
	ssize_t size = is_elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	*ret = size > 0 ? build_id_from(bytes, size) : (struct build_id){ 0 };
	elf_end(elf);
	return is_elf;
}

/* Recordings hold fingerprints, so this form must stay: a CRC-64, the size, and a tag. */
static struct error *fingerprint(int fd, struct build_id *ret)
{
	SCOPED(memory_drop) u8 *buffer = malloc(READ_STEP);
	u64 sum = 0, size = 0;
	ssize_t count;

	if (!buffer)
		return error_no_memory();
	while ((count = file_read_at(fd, buffer, READ_STEP, size)) > 0) {
		sum = lzma_crc64(buffer, count, sum);
		size += count;
	}
	if (count < 0)
		return error_os(errno, "cannot read the file");
	*ret = build_id_from((u64[]){ htobe64(sum), htobe64(size), htobe64(0x63707266ULL << 32) },
			     BUILD_ID_MAX);
	return NULL;
}

struct error *cache_identify(int fd, struct file_identity *ret)
{
	bool is_elf;

	elf_version(EV_CURRENT);
	errno = 0;
	is_elf = take_build_id(elf_begin(fd, ELF_C_READ, NULL), &ret->id);
	ret->is_fingerprint = !ret->id.size;
	if (!ret->id.size && errno == ENOMEM)
		return error_no_memory();
	if (!is_elf)
		return error_new("not an ELF file");
	return ret->is_fingerprint ? fingerprint(fd, &ret->id) : NULL;
}

struct build_id cache_identify_image(const void *image, size_t size)
{
	struct build_id id;

	elf_version(EV_CURRENT);
	take_build_id(elf_memory((char *)image, size), &id);
	return id;
}
