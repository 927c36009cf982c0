#include "output/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define PORTION (64 * KIB)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

/* A quick level: profiles repeat themselves so much that it does well. */
#define LEVEL 3

struct error *gzip_write(struct sink *out, const void *data, size_t size)
{
	z_stream stream = { .next_in = data };
	int status = deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY);

	if (status != Z_OK)
		return error_no_memory();
	for (char *room; status == Z_OK && (room = sink_room(out, PORTION));) {
		if (!stream.avail_in) {
			stream.avail_in = MIN(size, PORTION);
			size -= stream.avail_in;
		}
		stream.next_out = (Bytef *)room;
		stream.avail_out = PORTION;
		status = deflate(&stream, size ? Z_NO_FLUSH : Z_FINISH);
		out->size += PORTION - stream.avail_out;
	}
	deflateEnd(&stream);
	/* A sink that ran out of room reports that itself. */
	if (status != Z_OK && status != Z_STREAM_END)
		return error_new("cannot compress the output: %s", zError(status));
	return NULL;
}
