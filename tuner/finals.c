#include "tuner/finals.h"

#include "base/clock.h"
#include "tuner/measure.h"

#include <math.h>

enum {
    MAX_RUNNERS_UP = 3,
    MAX_FINALISTS = MAX_RUNNERS_UP + 3,
    MIN_ROUNDS = 3,
    TURN_MS = 25, /* for each finalist in each round */
};

static const double RUNNER_UP_RATIO = 1.25; /* to the fastest time */
static const double OUTCLASSED_RATIO = 2;
static const double MIN_GAIN = 0.01;

typedef struct race {
    /* The fastest, the incumbent and the default, and from `required` on the runners-up. */
    kj_candidate *finalists[MAX_FINALISTS];
    size_t count, required;

    double ms[MAX_FINALISTS][KJ_MAX_ROUNDS];
    size_t rounds[MAX_FINALISTS];
    kj_candidate *in_hand; /* who is to blame if the lab fails */
} race;

/* ---- Who takes part ---- */

static size_t place_of(const race *field, const kj_candidate *candidate)
{
    return kj_candidate_place(candidate, field->finalists, field->count);
}

/* An incumbent that the limits kept from being tried has not failed, and so takes part. */
static void invite(race *field, kj_candidate *candidate)
{
    if (candidate && candidate->trial.outcome == KJ_PASSED && place_of(field, candidate) == field->count)
        field->finalists[field->count++] = candidate;
}

static race pick_finalists(const kj_ledger *ledger)
{
    race field = {0};
    kj_candidate *fastest = kj_ledger_fastest(ledger, NULL, 0);
    invite(&field, fastest);
    invite(&field, ledger->incumbent);
    invite(&field, ledger->default_candidate);
    field.required = field.count;

    /* With nothing new, the runners-up are those that the incumbent has already beaten. */
    if (!fastest || (ledger->measured == 0 && ledger->incumbent))
        return field;
    for (int i = 0; i < MAX_RUNNERS_UP; i++) {
        kj_candidate *next = kj_ledger_fastest(ledger, field.finalists, field.count);
        if (next && next->trial.ms <= RUNNER_UP_RATIO * fastest->trial.ms)
            invite(&field, next);
    }
    return field;
}

void kj_finals_drop_others(const kj_ledger *ledger, kj_lab *lab)
{
    race field = pick_finalists(ledger);
    KJ_EACH (each, ledger->tried)
        if (place_of(&field, *each) == field.count)
            kj_lab_drop(lab, *each);
}

static bool is_outclassed(const race *field, size_t place)
{
    return field->finalists[place]->trial.ms > OUTCLASSED_RATIO * field->finalists[0]->trial.ms;
}

static double turns_ms(const race *field, size_t place, int rounds)
{
    return fmax(TURN_MS, field->finalists[place]->trial.ms) * (is_outclassed(field, place) ? 1 : rounds);
}

static double loading_ms(const kj_ledger *ledger, const kj_lab *lab, const kj_candidate *finalist)
{
    return kj_lab_holds(lab, finalist) ? 0 : ledger->trial_ms;
}

/* Here and below, a trial's time is set aside for the winner's binary, which some drivers compile anew. */
double kj_finals_cost_ms(const kj_ledger *ledger, const kj_lab *lab)
{
    race field = pick_finalists(ledger);
    double cost_ms = ledger->trial_ms;
    for (size_t i = 0; i < field.count; i++)
        cost_ms += loading_ms(ledger, lab, field.finalists[i]) + turns_ms(&field, i, KJ_MAX_ROUNDS);
    return cost_ms;
}

/* ---- The race ---- */

/* Leaves out the runners-up for which the budget has no room. */
static kjit_status verify_finalists(const kj_ledger *ledger, kj_lab *lab, race *field)
{
    double promised_ms = ledger->trial_ms;
    for (size_t i = 0; i < field->count; i++) {
        field->in_hand = field->finalists[i];
        promised_ms += turns_ms(field, i, MIN_ROUNDS);
        double finish_ms = kj_now_ms() + loading_ms(ledger, lab, field->in_hand) + promised_ms;
        if (i >= field->required && finish_ms > ledger->end_ms)
            field->count = i;
        else
            KJ_TRY(kj_lab_verify(lab, field->in_hand));
    }
    return KJIT_OK;
}

/* One turn is enough for a finalist that was far behind in the search, and is so again. */
static bool sits_out(const race *field, size_t place, size_t round)
{
    return round > 0 && is_outclassed(field, place) && field->ms[place][0] > OUTCLASSED_RATIO * field->ms[0][0];
}

/* The order rotates, so that none always runs first. */
static kjit_status run_round(kj_lab *lab, race *field, size_t round)
{
    for (size_t turn = 0; turn < field->count; turn++) {
        size_t place = (turn + round) % field->count;
        if (sits_out(field, place, round))
            continue;
        field->in_hand = field->finalists[place];
        double budget_ms = field->in_hand->trial.ms < TURN_MS ? TURN_MS : 0;
        KJ_TRY(kj_lab_time(lab, field->in_hand, budget_ms, 0, &field->ms[place][round]));
        field->rounds[place]++;
    }
    return KJIT_OK;
}

static kjit_status run_rounds(const kj_ledger *ledger, kj_lab *lab, race *field)
{
    size_t most = field->count > 1 ? KJ_MAX_ROUNDS : MIN_ROUNDS;
    double round_ms = 0;
    for (size_t round = 0; round < most; round++) {
        double began_ms = kj_now_ms();
        if (round >= MIN_ROUNDS && began_ms + round_ms + ledger->trial_ms > ledger->end_ms)
            break;
        KJ_TRY(run_round(lab, field, round));
        round_ms = kj_now_ms() - began_ms;
    }
    return KJIT_OK;
}

/* ---- The decision ---- */

/* Ratios within a round cancel the machine's drift, and medians ignore a round that was disturbed. */
bool kj_is_real_gain(const double *holder_ms, const double *challenger_ms, size_t rounds)
{
    double gains[KJ_MAX_ROUNDS], deviations[KJ_MAX_ROUNDS];
    for (size_t i = 0; i < rounds; i++)
        gains[i] = log(holder_ms[i] / challenger_ms[i]);
    double gain = kj_median(gains, rounds);
    for (size_t i = 0; i < rounds; i++)
        deviations[i] = fabs(gains[i] - gain);

    /* For normal noise, the standard error of a median is 1.86 median deviations over the root of the count. */
    double error = 1.86 * kj_median(deviations, rounds) / sqrt((double)rounds);
    return gain > fmax(MIN_GAIN, 2 * error);
}

static double final_ms(const race *field, size_t place)
{
    double ms[KJ_MAX_ROUNDS];
    memcpy(ms, field->ms[place], sizeof ms);
    return kj_median(ms, field->rounds[place]);
}

static kj_candidate *decide(const kj_ledger *ledger, const race *field)
{
    size_t fastest = 0;
    for (size_t i = 1; i < field->count; i++)
        if (final_ms(field, i) < final_ms(field, fastest))
            fastest = i;

    size_t by_default = place_of(field, ledger->default_candidate), holder = place_of(field, ledger->incumbent);
    if (holder == field->count)
        holder = by_default;
    if (holder == field->count || (by_default < field->count && final_ms(field, holder) > final_ms(field, by_default)))
        return field->finalists[fastest];

    size_t rounds = field->rounds[holder] < field->rounds[fastest] ? field->rounds[holder] : field->rounds[fastest];
    return field->finalists[kj_is_real_gain(field->ms[holder], field->ms[fastest], rounds) ? fastest : holder];
}

/* Leaves the winner in hand. */
static kjit_status run_race(const kj_ledger *ledger, kj_lab *lab, race *field, kj_arena *arena, kj_blob *binary)
{
    KJ_TRY(verify_finalists(ledger, lab, field));
    KJ_TRY(run_rounds(ledger, lab, field));
    field->in_hand = decide(ledger, field);
    return kj_lab_binary(lab, field->in_hand, arena, binary);
}

static kjit_status correct_times(kj_ledger *ledger, const race *field)
{
    for (size_t i = 0; i < field->count; i++) {
        field->finalists[i]->trial.ms = final_ms(field, i);
        KJ_TRY(kj_ledger_keep(ledger, field->finalists[i]));
    }
    return KJIT_OK;
}

kjit_status kj_finals_run(kj_ledger *ledger, kj_lab *lab, kj_arena *arena, kj_candidate **winner, kj_blob *binary)
{
    *winner = NULL;
    for (race field = pick_finalists(ledger); field.count > 0; field = pick_finalists(ledger)) {
        KJ_TRY(kj_lab_start(lab));
        kjit_status status = run_race(ledger, lab, &field, arena, binary);
        if (status == KJIT_OK) {
            *winner = field.in_hand;
            return correct_times(ledger, &field);
        }
        if (lab->worker.fault == KJ_PASSED)
            return status;
        KJ_TRY(kj_ledger_blame(ledger, field.in_hand, lab->worker.fault));
        KJ_TRY(kj_ledger_keep(ledger, field.in_hand));
    }
    return KJIT_OK;
}
