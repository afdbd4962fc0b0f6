/* Tuning with the store: go on from what it holds, and keep what is found. */
#pragma once

#include "api/context.h"

typedef struct kj_finding {
    const kj_problem *bucket;
    kj_tuned tuned;
    bool has_searched; /* or else the store held enough */
    bool is_cut_short; /* by the request's `end_ms`, before it had the effort asked for */
} kj_finding;

/* Tunes one of a problem's buckets, with an equal share of the request's limits. Keeps each trial as it ends, then the
 * winner with its binary and recipe. A search that rests keeps what it can; any other fails if the store can't keep its
 * results, and has the context to itself.
 *
 * With `tops_up`, the budget is for all the searches so far, so a winner that has had that much is returned as it is.
 * Without, as for `kjit tune`, it is for this call. Evals always count the trials in the store. */
kjit_status kj_tune_bucket(kjit_context *ctx, kj_problems buckets, size_t index, const kj_request *request,
                           bool tops_up, kj_arena *arena, kj_finding *out);

typedef KJ_LIST(kj_finding) kj_findings;

/* The same for each bucket, smallest first, until one is interrupted or cut short. */
kjit_status kj_tune_buckets(kjit_context *ctx, const kj_problem *problem, const kj_request *request, bool tops_up,
                            kj_arena *arena, kj_findings *out);

/* Fails if that ended with an interruption. */
kjit_status kj_check_uninterrupted(kj_findings findings);

/* What it would have left to do, with `tops_up`. */
typedef struct kj_debt {
    bool is_paid;
    kj_effort effort; /* 0 where the request has no limit */
    kj_winner winner; /* of the last bucket, if it is paid */
} kj_debt;

kjit_status kj_weigh_search(kj_arena *arena, kj_store *store, const kj_facts *facts, const kj_problem *problem,
                            const kj_request *request, kj_debt *out);
