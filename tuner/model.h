/* A model of one subspace's costs: a Gaussian process, which says how much a config may be expected to gain. */
#pragma once

#include "base/space.h"

enum { KJ_MAX_OBSERVATIONS = 128 }; /* fitting takes the cube of their number */

typedef struct kj_model kj_model;

typedef struct kj_observation {
    kj_config config;
    double cost; /* INFINITY for a failure */
} kj_observation;

static inline bool kj_is_power_of_two(kj_value value)
{
    return value.kind == KJ_INT && value.integer >= 0 && (value.integer & (value.integer - 1)) == 0; /* 0 passes too */
}

/* The model lives in `arena`. Null if memory ran out. */
kj_model *kj_model_create(kj_arena *arena, const kj_subspace *subspace);

/* Takes at least two observations, cheapest first, in place of those it had. What it has learnt of how much each
 * parameter matters is kept, and refined a little at each call. */
void kj_model_fit(kj_model *model, const kj_observation *const *observations, size_t count);

/* The expected gain on the best observation, in units that are only for comparing configs. If that is sure to be below
 * `floor`, gives some lesser value sooner. */
double kj_model_promise(const kj_model *model, const kj_config *config, double floor);
