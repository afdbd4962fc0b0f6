/* What verifying a problem takes, worked out before there is a worker. */
#pragma once

#include "tuner/protocol.h"
#include "tuner/tuner.h"

/* Whether a problem has no results, or states that they take no arithmetic. They may still have to be moved. */
bool kj_problem_may_be_trivial(const kj_problem *problem);

/* So few that all may be zero or NaN by chance, as relu or log of one random value is. */
bool kj_problem_has_few_results(const kj_problem *problem);

/* The stride to ask of kj_generate_reference: 1 unless the whole reference would be slow. */
int64_t kj_reference_stride(const kj_problem *problem, const kj_facts *facts);

/* Whether the caller gives the right contents of an array, or of any. */
bool kj_tuning_expects(const kj_tuning *tuning, size_t array);
bool kj_tuning_expects_any(const kj_tuning *tuning);

/* Case 0 has the scalars' values, with each range at its top. Case 1, if it would differ, has their other values, and
 * an odd size inside each range. Case 2, if there are ranges, has each at its least. */
kjit_status kj_setup_make(kj_arena *arena, const kj_tuning *tuning, const kj_recipe *reference, kj_setup *out);
