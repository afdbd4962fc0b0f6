#pragma once

#include "codegen/generate.h"

/* The configs of one variant under `pins`, and the variant's rank. If there is no valid config, that is bad input and
 * the error says why. */
kjit_status kj_variant_subspace(kj_arena *arena, const kj_problem *problem, const kj_facts *facts,
                                const kj_variant *variant, kj_words pins, kj_subspace *out, double *rank);
