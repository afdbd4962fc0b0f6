/* How much work a caller wants spent on a problem. */
#pragma once

#include "base/words.h"
#include "store/store.h"
#include "tuner/tuner.h"

typedef enum kj_effort_level { KJ_STORED, KJ_INSTANT, KJ_BACKGROUND, KJ_TUNE } kj_effort_level;

typedef struct kj_request {
    kj_effort_level level;
    kj_effort limit; /* 30 s if the options give neither a budget nor evals */
    kj_strategy strategy;
    bool stops_early;
    uint64_t seed;
    double deadline_ms;
    bool is_cache_warm, is_deterministic;
    size_t max_workspace_bytes; /* SIZE_MAX if the options give none */

    /* The rest have no words. */
    size_t room_bytes; /* the workspace that a config may need: that limit, or what a live plan has reserved */
    double end_ms;     /* unless it is 0, the time of kj_now_ms by which searches end, whatever their limits */

    /* As in kj_tuning. A search that rests is one beside a busy program. */
    const kj_blob *inputs, *expected;
    bool (*watch)(void *user, const kj_problem *bucket, const kj_progress *progress);
    void (*rest)(void *user);
    void *user;
} kj_request;

/* Reads the options of kjit_plan_create, and KJIT_EFFORT. */
kjit_status kj_request_parse(kj_words options, kj_request *out);

/* Where the store keeps a problem's results. A GPU's times with a warm cache have a stamp of their own, so they are
 * never compared with cold ones. So have the trials that are judged by some expected results, but not their winner,
 * whose key is that of the same request without them. */
kj_store_key kj_problem_key(const kj_problem *problem, const kj_facts *facts, const kj_request *request);

/* Whether a key's hash comes from the op's present text, under any request. */
bool kj_is_stamped_by(kj_hash template_hash, const kj_op *op);

/* Where it keeps those of this request's searches. That is the same, unless it gives max_workspace: the best that fits
 * in so much must not pass for the best of all. */
kjit_status kj_search_key(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, const kj_request *request,
                          kj_store_key *out);
