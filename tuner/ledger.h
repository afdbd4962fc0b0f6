/* The ledger of one call of kj_tune: its trials and its time, and what the caller is told of them. */
#pragma once

#include "tuner/lab.h"

typedef struct kj_ledger {
    kj_arena *arena;
    const kj_tuning *tuning;
    KJ_LIST(kj_candidate *) tried; /* the history's first */
    kj_candidate *default_candidate;
    kj_candidate *incumbent; /* null if there is none. Like the default, it is here before it is tried */

    int64_t measured;  /* the trials of this call */
    double trial_ms;   /* the wall time that one of them tends to take; 0 until one has passed */
    double end_ms;     /* when the budget runs out; INFINITY if never */
    double booked_ms;  /* the time until which the trials' `spent_ms` account for this call */
    double watched_ms; /* when the caller was last told of progress */
    bool is_interrupted;
} kj_ledger;

static inline bool kj_has_passed(const kj_candidate *candidate)
{
    return candidate && candidate->is_tried && candidate->trial.outcome == KJ_PASSED;
}

kjit_status kj_ledger_open(kj_arena *arena, const kj_tuning *tuning, kj_ledger *out);

/* The candidate for a config that has not been tried. */
kjit_status kj_ledger_candidate(kj_ledger *ledger, const kj_config *config, kj_candidate **out);

/* Counts a candidate among the tried. */
kjit_status kj_ledger_enter(kj_ledger *ledger, kj_candidate *candidate);

/* Sets the candidate's trial to a failure, whose reason is the last error. */
kjit_status kj_ledger_blame(kj_ledger *ledger, kj_candidate *candidate, kj_outcome outcome);

/* If the candidate is among the tried, books the time since the last booking to it, and has the caller keep it. */
kjit_status kj_ledger_keep(kj_ledger *ledger, kj_candidate *candidate);

/* The fastest candidate that has passed and is none of the `count` in `others`, or null. */
kj_candidate *kj_ledger_fastest(const kj_ledger *ledger, kj_candidate *const *others, size_t count);

kj_progress kj_ledger_progress(const kj_ledger *ledger);

/* Tells the caller of progress, who may interrupt. */
void kj_ledger_report(kj_ledger *ledger);

/* The place of a candidate among `count` others, or `count`. */
size_t kj_candidate_place(const kj_candidate *candidate, kj_candidate *const *others, size_t count);
