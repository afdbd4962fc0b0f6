/* Tuning one problem on one device: search, verify and time configs in a worker process, and choose a winner. */
#pragma once

#include "base/trial.h"
#include "codegen/generate.h"
#include "tuner/search.h"

typedef struct kj_progress {
    int64_t trials, failed;     /* the history's included */
    double best_ms, default_ms; /* 0 until known */
    double left_ms;             /* until the first limit is reached: an estimate, or negative if there is none yet */
} kj_progress;

typedef struct kj_tuning {
    const kj_problem *problem;
    const kj_facts *facts; /* of the device that the worker opens */
    const kj_space *space;

    /* Null, or one blob for each of the problem's arguments: the whole of its buffer, or no data to have it filled
     * with seeded random values. */
    const kj_blob *inputs;
    const kj_blob *expected; /* likewise: the right contents after a run, or no data to take the reference's */

    /* `evals` counts distinct configs, the history's included; `ms` is for this call, start-up and finals included.
     * The default config is tried whatever the limit. */
    kj_effort limit;
    kj_strategy strategy;
    bool stops_early; /* once gains dry up, unless the limits allow the whole space to be tried */
    uint64_t seed;
    double deadline_ms; /* for one run of a candidate; 0 derives it from the times seen so far */
    bool is_cache_warm; /* on a GPU, times runs without rotating among copies of the arrays */

    /* If not null, a config that needs more workspace is rejected, and `keep` is not told. */
    const size_t *max_workspace_bytes;

    kj_trials history;     /* under the same stamp; only those that hung under a shorter deadline are tried again */
    const char *incumbent; /* the config of the present winner, or null */
    kj_names hints;        /* configs to try early, if they are valid here */

    /* Told of each trial as it ends, and again if the finals correct it. A failure ends the search. */
    kjit_status (*keep)(void *user, const kj_trial *trial);

    /* Called at least ten times a second, if not null. Returning false interrupts the search. */
    bool (*watch)(void *user, const kj_progress *progress);

    /* If not null, the search gives way to other work: the worker has the lowest priority and one candidate at a time,
     * and is idle while this is called, before each trial and the finals. The time that it takes is not counted. */
    void (*rest)(void *user);
    void *user;
} kj_tuning;

typedef struct kj_tuned {
    /* Its effort is the history's and this call's, with all of a budget that ended the search. A problem that has
     * nothing to compute is `exhaustive` after its default. No config only if interrupted before any passed. */
    kj_winner winner;
    kj_blob binary;         /* the winner's, warm; empty if interrupted */
    int64_t trials, failed; /* the history's included */
    int64_t measured;       /* the trials of this call */
    int64_t compiled;
    bool interrupted, stopped_early;
} kj_tuned;

/* An interrupted search skips the finals, returns at once with the best so far, and is no failure.
 * If no config passes, the error gives the default's reason. */
kjit_status kj_tune(kj_arena *arena, const kj_tuning *tuning, kj_tuned *out);
