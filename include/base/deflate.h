/* The deflate method, on whole buffers. libdeflate is about three times as fast at it as zlib. */
#pragma once

#include "base/sink.h"

/* Writes `data` as one gzip member. Equal data gives equal bytes. */
MUST_CHECK struct error *gzip_write(struct sink *out, const void *data, size_t size);

/* Opens a zlib stream. `*is_whole` tells whether it is sound and holds exactly `output_size` bytes.
 */
MUST_CHECK struct error *zlib_open(const void *input, size_t input_size, void *output,
				   size_t output_size, bool *is_whole);
