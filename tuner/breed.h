/* The genetic operators: selection, crossover and mutation. */
#pragma once

#include "tuner/model.h"

/* The observations of one subspace, cheapest first. */
typedef KJ_LIST(const kj_observation *) kj_ranking;

/* As kj_config_wander, with a leaning to powers of two. */
void kj_draw_founder(const kj_space *space, kj_random *random, kj_config *config);

/* An offspring of the best in a ranking, which is not empty, or now and then a stranger. It may have been seen before.
 * Gives false if it can't be made valid at once. */
bool kj_breed(const kj_space *space, kj_ranking ranking, kj_random *random, kj_config *out);
