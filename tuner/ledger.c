#include "tuner/ledger.h"

#include "base/clock.h"

#include <math.h>

static bool has_config(const kj_candidate *candidate, const kj_config *config)
{
    return candidate && memcmp(&candidate->config, config, sizeof *config) == 0;
}

kjit_status kj_ledger_open(kj_arena *arena, const kj_tuning *tuning, kj_ledger *out)
{
    double now_ms = kj_now_ms();
    *out = (kj_ledger){
        .arena = arena,
        .tuning = tuning,
        .end_ms = tuning->limit.ms > 0 ? now_ms + tuning->limit.ms : INFINITY,
        .booked_ms = now_ms,
    };
    kj_config config;
    KJ_TRY(kj_space_default(tuning->space, 0, &config));
    KJ_TRY(kj_ledger_candidate(out, &config, &out->default_candidate));
    out->default_candidate->is_exempt = true;
    if (tuning->incumbent && kj_config_parse(tuning->space, tuning->incumbent, &config) == KJIT_OK) {
        KJ_TRY(kj_ledger_candidate(out, &config, &out->incumbent));
        out->incumbent->is_exempt = true;
    }
    return KJIT_OK;
}

kjit_status kj_ledger_candidate(kj_ledger *ledger, const kj_config *config, kj_candidate **out)
{
    kj_candidate *candidate = has_config(ledger->incumbent, config) ? ledger->incumbent : ledger->default_candidate;
    if (!has_config(candidate, config)) {
        KJ_NEED(candidate = KJ_NEW(ledger->arena, kj_candidate, 1));
        KJ_NEED(candidate->trial.config = kj_config_text(ledger->arena, ledger->tuning->space, config));
        candidate->trial.reason = "";
        candidate->config = *config;
    }
    *out = candidate;
    return KJIT_OK;
}

kjit_status kj_ledger_enter(kj_ledger *ledger, kj_candidate *candidate)
{
    KJ_NEED(KJ_PUSH(ledger->arena, &ledger->tried, candidate));
    candidate->is_tried = true;
    return KJIT_OK;
}

kjit_status kj_ledger_blame(kj_ledger *ledger, kj_candidate *candidate, kj_outcome outcome)
{
    KJ_NEED(candidate->trial.reason = kj_copy_text(ledger->arena, kjit_error()));
    candidate->trial.outcome = outcome;
    candidate->trial.ms = 0;
    return KJIT_OK;
}

kjit_status kj_ledger_keep(kj_ledger *ledger, kj_candidate *candidate)
{
    if (!candidate->is_tried)
        return KJIT_OK;

    kj_trial *trial = &candidate->trial;
    double now_ms = kj_now_ms();
    trial->spent_ms += now_ms - ledger->booked_ms;
    ledger->booked_ms = now_ms;
    if (!candidate->is_oversize)
        KJ_TRY(ledger->tuning->keep(ledger->tuning->user, trial));

    if (trial->outcome == KJ_PASSED)
        kj_log("tune: %s: %.4g ms", trial->config, trial->ms);
    else
        kj_log("tune: %s: %s: %s", trial->config, kj_outcome_name(trial->outcome), trial->reason);
    return KJIT_OK;
}

size_t kj_candidate_place(const kj_candidate *candidate, kj_candidate *const *others, size_t count)
{
    size_t place = 0;
    while (place < count && others[place] != candidate)
        place++;
    return place;
}

kj_candidate *kj_ledger_fastest(const kj_ledger *ledger, kj_candidate *const *others, size_t count)
{
    kj_candidate *fastest = NULL;
    KJ_EACH (each, ledger->tried) {
        bool is_faster = kj_has_passed(*each) && (!fastest || (*each)->trial.ms < fastest->trial.ms);
        if (is_faster && kj_candidate_place(*each, others, count) == count)
            fastest = *each;
    }
    return fastest;
}

static double estimate_left_ms(const kj_ledger *ledger)
{
    double left_ms = ledger->end_ms - kj_now_ms();
    int64_t evals = ledger->tuning->limit.evals;
    if (evals > 0 && ledger->trial_ms > 0)
        left_ms = fmin(left_ms, (double)(evals - (int64_t)ledger->tried.count) * ledger->trial_ms);
    return isinf(left_ms) ? -1 : fmax(left_ms, 0);
}

kj_progress kj_ledger_progress(const kj_ledger *ledger)
{
    const kj_candidate *fastest = kj_ledger_fastest(ledger, NULL, 0);
    kj_progress progress = {
        .trials = (int64_t)ledger->tried.count,
        .best_ms = fastest ? fastest->trial.ms : 0,
        .default_ms = kj_has_passed(ledger->default_candidate) ? ledger->default_candidate->trial.ms : 0,
        .left_ms = estimate_left_ms(ledger),
    };
    KJ_EACH (each, ledger->tried)
        progress.failed += !kj_has_passed(*each);
    return progress;
}

void kj_ledger_report(kj_ledger *ledger)
{
    const kj_tuning *tuning = ledger->tuning;
    ledger->watched_ms = kj_now_ms();
    if (tuning->watch && !ledger->is_interrupted) {
        kj_progress progress = kj_ledger_progress(ledger);
        ledger->is_interrupted = !tuning->watch(tuning->user, &progress);
    }
}
