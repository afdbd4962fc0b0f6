/* Features: sizes that describe the contents of a constant array, so coarsely that like arrays share them. They choose
 * among winners and defaults, and no result may depend on one. A feature of 0 is unknown. */
#pragma once

#include "codegen/problem.h"

bool kj_has_features(const kj_op *op, const char *array);

/* The problem with the features that `inputs` have. There is one for each argument, whose data may be null. */
kjit_status kj_problem_with_features(kj_arena *arena, const kj_blob *inputs, const kj_problem **problem);

/* A feature that the problem claims for an array that is not among `inputs`, or null. A search on that array's fill
 * would keep its winner as another array's. */
const kj_decl *kj_unfounded_feature(const kj_problem *problem, const kj_blob *inputs);

/* A bit for each of the problem's first 64 `sizes` that is a feature. */
uint64_t kj_feature_bits(const kj_problem *problem);

/* Whether `spec` is the problem's own spelling, with any features added that it leaves out. */
bool kj_is_spec_with_features(const kj_problem *problem, const char *spec);
