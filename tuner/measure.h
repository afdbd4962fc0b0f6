/* Timing a program, for the tuner and for `kjit bench`. */
#pragma once

#include "tuner/rotation.h"

typedef struct kj_timing {
    double median_ms, min_ms; /* of one run, to completion */
    int64_t samples;
} kj_timing;

/* Times runs of `program` for about `budget_ms`, and for a few samples at least. Stops after a sample or two if it
 * has clearly lost to `limit_ms` (0 for no limit). The program must have run once already. The runs take the
 * copies of `rotation` in turn, which this fills. Leaves the contents of the buffers that it writes undefined. */
kjit_status kj_measure(kj_device *device, kj_program *program, const kj_bindings *bindings, kj_rotation *rotation,
                       double budget_ms, double limit_ms, kj_timing *out);

/* Sorts `values`, of which there is at least one, and gives their median. */
double kj_median(double *values, size_t count);
