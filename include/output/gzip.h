/* gzip, for the formats that are stored compressed. */
#pragma once

#include "base/sink.h"

/* Writes `data` as one gzip member. Equal data gives equal bytes. */
MUST_CHECK struct error *gzip_write(struct sink *out, const void *data, size_t size);
