/* Choosing which config to try next, from only a space and costs. The same seed and the same calls give the same
 * configs. */
#pragma once

#include "base/space.h"

typedef struct kj_search kj_search;

typedef enum kj_strategy {
    KJ_GENETIC, /* breeds many offspring of the best configs, and takes the one that a model finds most promising */
    KJ_RANDOM,
    KJ_EXHAUSTIVE, /* in order */
} kj_strategy;

/* The search lives in `arena`, and `space` must outlive it. */
kjit_status kj_search_create(kj_arena *arena, const kj_space *space, kj_strategy strategy, uint64_t seed,
                             kj_search **out);

/* Has a valid config asked early: after the space's default, and before the defaults of the other variants. */
kjit_status kj_search_suggest(kj_search *search, const kj_config *config);

/* Gives a valid config that has been neither asked nor told, or clears `*found` if it finds none.
 * Any number of asks may await their costs. */
kjit_status kj_search_ask(kj_search *search, kj_config *out, bool *found);

/* Gives the cost of a valid config, asked or not, once. Lower is better, and a failure costs INFINITY. */
kjit_status kj_search_tell(kj_search *search, const kj_config *config, double cost);

/* Whether a config has been asked or told. */
bool kj_search_knows(const kj_search *search, const kj_config *config);

/* Whether the best cost has stood for so long that more trials are unlikely to pay. */
bool kj_search_has_dried_up(const kj_search *search);

/* Whether it has ceased to look for configs that are too rare to find, so that finding none proves nothing. */
bool kj_search_has_given_up(const kj_search *search);
