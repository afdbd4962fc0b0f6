/* Tuning with the store: go on from what it holds, and keep what is found. */
#pragma once

#include "api/context.h"
#include "api/request.h"

/* Where the store keeps the results of such a request. A GPU's times with a warm cache have a stamp of their own, so
 * they are never compared with cold ones. */
kj_store_key kj_results_key(const kj_problem *problem, const kj_facts *facts, const kj_request *request);

/* Keeps each trial as it ends, then the winner and its binary. Fails if the store can't keep them.
 *
 * With `tops_up`, the budget is for all the searches so far, so a winner that has had that much is returned as it is.
 * Without, as for `kjit tune`, it is for this call. Evals always count the trials in the store. */
kjit_status kj_context_tune(kjit_context *ctx, const kj_problem *problem, const kj_request *request, bool tops_up,
                            kj_arena *arena, kj_tuned *out);
