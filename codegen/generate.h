/* From a problem and a device's facts to its space, and from a config to its recipe. Touches no device. */
#pragma once

#include "base/recipe.h"
#include "base/space.h"
#include "codegen/problem.h"

/* The variants that suit the problem and device, highest rank first, cut down by the problem's pins. A variant that
 * does not suit them is there only if it is pinned, or no other is valid. An empty space is an error that names the
 * constraint to blame. */
kjit_status kj_problem_space(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, kj_space *out);

kjit_status kj_generate(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, const kj_space *space,
                        const kj_config *config, kj_recipe *out);

/* The recipe that gives the right answer, whatever the pins: the op's `reference` variant, or without one, its default
 * config, whose steps are those of its `reference` blocks if it has any. A reference variant that is asked for a
 * `stride` above 1 may write only about one result in so many, spread over the output, and leave the rest untouched;
 * `*is_sample` says whether it does. */
kjit_status kj_generate_reference(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, int64_t stride,
                                  kj_recipe *out, bool *is_sample);
