/* The lab: compiles, verifies and times candidates in a worker, and brings each new worker to know the right answers.
 */
#pragma once

#include "tuner/handle.h"
#include "tuner/tuner.h"

typedef struct kj_candidate {
    kj_config config;
    kj_trial trial;
    bool is_tried;    /* its trial has ended, in this call or an earlier one */
    int64_t program;  /* its number in some worker, past or present; 0 if it has none */
    bool is_verified; /* that program has passed */
    bool is_exempt;   /* is run whatever it takes of the device */
    bool is_oversize; /* needs more workspace than this search allows */
} kj_candidate;

/* Zeroed but for `tuning` and the worker's callback, it is ready to be started. */
typedef struct kj_lab {
    const kj_tuning *tuning;
    kj_worker worker;
    double usual_ms;  /* the time of a passed run, which sets the deadline for others; 0 if none is known */
    int64_t compiled; /* by all its workers */
    bool knows_lean;  /* some candidate that does not spill has been verified */
    bool is_trivial;  /* the answers prove nothing, as there is nothing to compute; known once it has been up */

    /* Where the reference gives only a sample, or the caller's expected results are all there is, the first candidate
     * to match them supplies the rest. */
    kj_candidate *baseline;
    bool lacks_baseline;

    kj_setup setup; /* its fills last only while a worker is being started */
    int redraws;    /* of the random inputs, whose answers proved nothing */
    kj_hash reference_key;
    int64_t reference_program, last_program; /* the first and the latest of the present worker */
} kj_lab;

static inline bool kj_lab_is_up(const kj_lab *lab)
{
    return lab->worker.pid != 0;
}

/* Whether the present worker has a program for the candidate. */
static inline bool kj_lab_holds(const kj_lab *lab, const kj_candidate *candidate)
{
    return kj_lab_is_up(lab) && candidate->program > lab->reference_program;
}

/* Whether an earlier trial hung under a shorter deadline than this search's, and so may only have been slow. */
bool kj_lab_would_wait_longer(const kj_lab *lab, const kj_trial *trial);

/* Starts a worker unless one is up, and has it learn the right answers. No candidate is to blame for a failure. */
kjit_status kj_lab_start(kj_lab *lab);

/* The rest need a lab that is up, and may leave it down. When one fails, `worker.fault` is the candidate's outcome and
 * the error its reason; or it is KJ_PASSED, and tuning can't go on. */

/* Has the candidate compiled while other things are done. A config that is rejected fails when it is verified. */
kjit_status kj_lab_compile_ahead(kj_lab *lab, kj_candidate *candidate);

/* Waits until any of the `count` candidates that are compiling ahead can be verified at once, and gives its place. */
kjit_status kj_lab_pick(kj_lab *lab, kj_candidate *const *candidates, size_t count, size_t *place);

/* Compiles the candidate, rejects it if it is unfit, untried and not exempt, and checks it in each case. What this
 * worker has done already is not done again. */
kjit_status kj_lab_verify(kj_lab *lab, kj_candidate *candidate);

/* These take a verified candidate. Timing is as in kj_measure, but a budget of 0 times exactly one run. */
kjit_status kj_lab_time(kj_lab *lab, const kj_candidate *candidate, double budget_ms, double limit_ms, double *out_ms);
kjit_status kj_lab_binary(kj_lab *lab, const kj_candidate *candidate, kj_arena *arena, kj_blob *out);

/* The exam, as it is stored; empty if there can be none. It comes last, since it may replace the worker's data. */
kjit_status kj_lab_exam(kj_lab *lab, const kj_candidate *winner, kj_arena *arena, kj_blob *out);

/* Frees the candidate's program, if the lab holds it. The lab need not be up. */
void kj_lab_drop(kj_lab *lab, kj_candidate *candidate);
