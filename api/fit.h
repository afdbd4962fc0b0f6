/* A spec, completed by what files or arrays say of it. They are of one size in each range. */
#pragma once

#include "codegen/problem.h"

typedef struct kj_fit {
    kj_arena *arena;
    kj_sightings sightings;
    const char *givers; /* what errors call them */

    const kj_problem *planned; /* as the spec has it */
    const kj_problem *ran;     /* the same, with each range at the size that they give, or else at its top */
    kjit_arg sizes[KJ_MAX_RANGES];
    size_t size_count;
} kj_fit;

/* Takes a fit that has its first three members. */
kjit_status kj_fit_resolve(kj_fit *fit, const kj_op *op, kj_words keys);
