/* Shape inference: what files say about a problem's keys, and whether they agree with it. */
#pragma once

#include "codegen/problem.h"

/* Appends to `keys` the sizes and dtypes that it lacks and the sightings give. Appends to `sources` a word for each,
 * whose value is the file that gave it. */
kjit_status kj_infer_keys(kj_arena *arena, const kj_op *op, kj_sightings sightings, kj_words *keys, kj_words *sources);

/* The same for the operands of a fused expression that has no parameter: the sizes that they broadcast to, and the
 * dtype that they promote to, as in NumPy. */
kjit_status kj_infer_fused_keys(kj_arena *arena, const kj_op *op, const kj_decl *fused, kj_sightings operands,
                                kj_words *keys, kj_words *sources);

/* The value of a list of sizes that is empty. */
#define KJ_NO_SIZES "()"

/* Checks an argument against its sighting, if it has one, and sets its hidden dims. */
kjit_status kj_check_sighting(kj_arena *arena, const kj_problem *problem, const kj_decl *decl, kj_sightings sightings,
                              kj_words sources, kj_argument *argument);

/* Whether these keys, and the defaults of options, are enough to make a test of the signature hold. */
kjit_status kj_test_on_keys(kj_arena *arena, const kj_op *op, kj_words keys, const kj_expr *test, bool *out);
