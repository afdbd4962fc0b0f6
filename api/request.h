/* How much work a caller wants spent on a problem. */
#pragma once

#include "base/words.h"
#include "tuner/tuner.h"

typedef enum kj_effort_level { KJ_INSTANT, KJ_TUNE } kj_effort_level;

typedef struct kj_request {
    kj_effort_level level;
    kj_effort limit; /* 30 s if the options give neither a budget nor evals */
    uint64_t seed;
    double deadline_ms;
    bool is_cache_warm;

    /* These have no words; they are as in kj_tuning. */
    const kj_blob *inputs;
    bool (*watch)(void *user, const kj_progress *progress);
    void *user;
} kj_request;

/* Reads the options of kjit_plan_create, and KJIT_EFFORT. */
kjit_status kj_request_parse(kj_words options, kj_request *out);
