/* What tuning finds, and the store keeps. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef enum kj_outcome {
    KJ_PASSED,   /* verified and timed */
    KJ_REJECTED, /* could not be generated, compiled or launched */
    KJ_CRASHED,
    KJ_HUNG,
    KJ_OVERRAN, /* wrote outside its outputs and workspace */
    KJ_WRONG,   /* its results differ from the reference's, or it left some unwritten */
} kj_outcome;

enum { KJ_OUTCOME_COUNT = KJ_WRONG + 1 };

/* "passed", "rejected" and so on: these words are part of the store's format. */
const char *kj_outcome_name(kj_outcome outcome);
bool kj_outcome_find(const char *name, kj_outcome *out);

typedef struct kj_trial {
    const char *config;
    kj_outcome outcome;
    double ms;          /* of one run, if it passed */
    const char *reason; /* empty if it passed */
    double spent_ms;    /* the wall time that the search gave to it */
} kj_trial;

typedef KJ_LIST(kj_trial) kj_trials;

/* A limit on a search, or what one has used. As a limit, 0 means none. */
typedef struct kj_effort {
    int64_t evals;
    double ms;
} kj_effort;

typedef struct kj_winner {
    const char *config;
    double ms;
    double default_ms; /* 0 if the default config failed */
    kj_effort effort;  /* of all the searches that led to it */
    bool exhaustive;   /* every valid config has been tried */
    bool is_busy;      /* it was timed beside a program that was at work */

    /* For exports, as base/outline.h and base/exam.h write them. Either may be empty; a lookup leaves both so. */
    kj_blob outline, exam;
} kj_winner;
