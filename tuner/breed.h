/* The genetic operators: selection, crossover and mutation. */
#pragma once

#include "tuner/model.h"

/* The observations of one subspace, cheapest first. */
typedef KJ_LIST(const kj_observation *) kj_ranking;

/* Each gives a valid config, which may have been seen before, or false if it finds none soon. */

/* A random one, with a leaning to powers of two. */
bool kj_draw_founder(const kj_space *space, size_t subspace, kj_random *random, kj_config *out);

/* An offspring of the best in a ranking, which is not empty, or now and then a stranger. */
bool kj_breed(const kj_space *space, kj_ranking ranking, kj_random *random, kj_config *out);
