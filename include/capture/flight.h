/* The flight recorder: the recent parcels, held compressed in bounded memory. */
#pragma once

#include "capture/volume.h"

struct flight;

/* Holds the last `duration_ns`, or less if that takes more than `max_bytes`. Borrows `plan`. */
MUST_CHECK struct error *flight_create(const struct volume_plan *plan, u64 duration_ns,
				       u64 max_bytes, struct notes *notes, struct flight **ret);
void flight_destroy(struct flight *flight);
DEFINE_DROP(flight)

/* Copies the parcel. */
MUST_CHECK struct error *flight_add(struct flight *flight, const struct parcel *parcel);

/* Puts all that is held into a fresh volume, and goes on holding it. */
MUST_CHECK struct error *flight_write(struct flight *flight, struct volume *volume);
