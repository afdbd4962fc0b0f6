#include "tuner/tuner.h"

#include "base/clock.h"
#include "tuner/finals.h"
#include "tuner/search.h"
#include "tuner/setup.h"

#include <math.h>
#include <sched.h>

enum {
    MAX_QUEUED = 64,
    REPORT_EVERY_MS = 30,
    GRACE_MS = 1000, /* past the budget: abandoning a candidate costs a new worker, so it is given a little longer */

    /* For timing one candidate. A CPU is the noisier, and its trials spend longer compiling anyway. */
    CPU_TIMING_MS = 80,
    GPU_TIMING_MS = 20,
};

/* How much faster a time from the search must be to displace the incumbent when there are no finals. */
static const double UNRACED_RATIO = 0.9;

typedef struct tuner {
    const kj_tuning *tuning;
    kj_ledger ledger;
    kj_lab lab;
    kj_search *search;
    size_t max_trials;

    kj_candidate *queue[MAX_QUEUED]; /* asked of the search, and not yet tried */
    size_t queued, max_queued;
    size_t suspects; /* so many at the head of the queue shared a worker that was lost, and now run alone */

    double abandon_ms; /* when the candidate in hand is given up; INFINITY if never */
    bool is_out_of_time;
    bool may_stop_early, has_stopped_early;
} tuner;

/* ---- Before the first trial ---- */

/* The head of the queue, and one candidate compiling on each core unless that would disturb the timing. */
static size_t queue_length(const kj_facts *facts)
{
    if (facts->is_cpu)
        return 1;
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_QUEUED;
    return count < MAX_QUEUED ? (size_t)count + 1 : MAX_QUEUED;
}

static bool may_wait(void *user)
{
    tuner *self = user;
    double now_ms = kj_now_ms();
    if (now_ms - self->ledger.watched_ms >= REPORT_EVERY_MS)
        kj_ledger_report(&self->ledger);
    if (now_ms > self->abandon_ms) {
        self->is_out_of_time = true;
        return false;
    }
    return !self->ledger.is_interrupted;
}

static kjit_status learn_from(tuner *self, kj_candidate *candidate)
{
    KJ_TRY(kj_ledger_enter(&self->ledger, candidate));
    if (!kj_has_passed(candidate))
        return kj_search_tell(self->search, &candidate->config, INFINITY);

    /* The default sets the standard, or failing that, the first to pass. */
    if (self->lab.usual_ms == 0 || candidate == self->ledger.default_candidate) {
        self->lab.baseline = candidate;
        self->lab.usual_ms = candidate->trial.ms;
    }
    return kj_search_tell(self->search, &candidate->config, candidate->trial.ms);
}

static kjit_status take_up_the_past(tuner *self)
{
    const kj_tuning *tuning = self->tuning;
    kj_config config;
    KJ_EACH (trial, tuning->history) {
        if (kj_config_parse(tuning->space, trial->config, &config) != KJIT_OK || kj_search_knows(self->search, &config))
            continue;
        if (kj_lab_would_wait_longer(&self->lab, trial))
            continue;
        kj_candidate *candidate;
        KJ_TRY(kj_ledger_candidate(&self->ledger, &config, &candidate));
        candidate->trial = *trial;
        KJ_TRY(learn_from(self, candidate));
    }
    if (self->ledger.incumbent)
        KJ_TRY(kj_search_suggest(self->search, &self->ledger.incumbent->config));
    KJ_EACH (hint, tuning->hints)
        if (kj_config_parse(tuning->space, *hint, &config) == KJIT_OK)
            KJ_TRY(kj_search_suggest(self->search, &config));
    return KJIT_OK;
}

static kjit_status prepare(tuner *self, kj_arena *arena, const kj_tuning *tuning)
{
    *self = (tuner){
        .tuning = tuning,
        .lab = {.tuning = tuning, .worker = {.may_wait = may_wait, .user = self}},
        .max_trials = tuning->limit.evals > 0 ? (size_t)tuning->limit.evals : SIZE_MAX,
        .max_queued = tuning->rest ? 1 : queue_length(tuning->facts),
        .abandon_ms = INFINITY,
        .may_stop_early = tuning->stops_early,
    };
    KJ_TRY(kj_ledger_open(arena, tuning, &self->ledger));
    KJ_TRY(kj_search_create(arena, tuning->space, tuning->strategy, tuning->seed, &self->search));
    return take_up_the_past(self);
}

/* ---- The search ---- */

static kjit_status fill_queue(tuner *self)
{
    kj_ledger *ledger = &self->ledger;
    while (self->queued < self->max_queued) {
        bool owes_default = self->queued == 0 && !ledger->default_candidate->is_tried;
        if (ledger->tried.count + self->queued >= self->max_trials && !owes_default)
            break;

        kj_config config;
        bool found;
        KJ_TRY(kj_search_ask(self->search, &config, &found));
        if (!found)
            break;
        KJ_TRY(kj_ledger_candidate(ledger, &config, &self->queue[self->queued]));
        self->queued++;
    }
    return KJIT_OK;
}

/* Whether one more trial would leave room for the finals, which may claim a third of the budget at most. */
static bool has_time_for_trial(const tuner *self)
{
    const kj_ledger *ledger = &self->ledger;
    double reserve_ms = fmin(kj_finals_cost_ms(ledger, &self->lab), self->tuning->limit.ms / 3);
    return !ledger->default_candidate->is_tried || kj_now_ms() + ledger->trial_ms + reserve_ms < ledger->end_ms;
}

/* Has the whole queue compiled, and brings the first that is ready to its head, so that a slow compile holds up
 * nothing. Only the default keeps its place, since others are measured against it. */
static kjit_status compile_queue(tuner *self)
{
    for (size_t i = 0; i < self->queued; i++)
        KJ_TRY(kj_lab_compile_ahead(&self->lab, self->queue[i]));
    if (self->queue[0] == self->ledger.default_candidate)
        return KJIT_OK;

    size_t place;
    KJ_TRY(kj_lab_pick(&self->lab, self->queue, self->queued, &place));
    kj_candidate *ready = self->queue[place];
    for (; place > 0; place--)
        self->queue[place] = self->queue[place - 1];
    self->queue[0] = ready;
    return KJIT_OK;
}

/* Verifies and times one candidate, which is then the head of the queue. */
static kjit_status measure_head(tuner *self, bool is_alone)
{
    if (!is_alone)
        KJ_TRY(compile_queue(self));
    kj_candidate *head = self->queue[0];
    const kj_candidate *fastest = kj_ledger_fastest(&self->ledger, NULL, 0);
    KJ_TRY(kj_lab_verify(&self->lab, head));
    return kj_lab_time(&self->lab, head, self->tuning->facts->is_cpu ? CPU_TIMING_MS : GPU_TIMING_MS,
                       fastest ? fastest->trial.ms : 0, &head->trial.ms);
}

static kjit_status retire_head(tuner *self, double took_ms)
{
    kj_ledger *ledger = &self->ledger;
    kj_candidate *head = self->queue[0];
    self->queued--;
    for (size_t i = 0; i < self->queued; i++)
        self->queue[i] = self->queue[i + 1];
    self->suspects -= self->suspects > 0;

    KJ_TRY(learn_from(self, head));
    ledger->measured++;
    if (kj_has_passed(head))
        ledger->trial_ms += (took_ms - ledger->trial_ms) * (ledger->trial_ms > 0 ? 0.25 : 1);
    KJ_TRY(kj_ledger_keep(ledger, head));
    kj_ledger_report(ledger);
    kj_finals_drop_others(ledger, &self->lab);
    return KJIT_OK;
}

static kjit_status try_head(tuner *self)
{
    const kj_worker *worker = &self->lab.worker;
    size_t together = self->suspects > 0 ? 1 : self->queued;
    double began_ms = kj_now_ms();

    self->abandon_ms = self->queue[0] == self->ledger.default_candidate ? INFINITY : self->ledger.end_ms + GRACE_MS;
    kjit_status status = measure_head(self, together == 1);
    self->abandon_ms = INFINITY;

    if (status != KJIT_OK) {
        if (worker->fault == KJ_PASSED)
            return self->is_out_of_time ? KJIT_OK : status;
        if (worker->was_lost && together > 1) {
            kj_log("tune: %s; trying its %zu candidates again, one at a time", kjit_error(), together);
            self->suspects = together;
            return KJIT_OK;
        }
        if (worker->was_lost)
            self->suspects = 0; /* the guilty one is found */
        KJ_TRY(kj_ledger_blame(&self->ledger, self->queue[0], worker->fault));
    }
    return retire_head(self, kj_now_ms() - began_ms);
}

/* False if the search is interrupted. */
static bool rest(kj_ledger *ledger)
{
    if (ledger->tuning->rest) {
        double began_ms = kj_now_ms();
        ledger->tuning->rest(ledger->tuning->user);
        double rested_ms = kj_now_ms() - began_ms;
        ledger->end_ms += rested_ms;
        ledger->booked_ms += rested_ms;
        kj_ledger_report(ledger);
    }
    return !ledger->is_interrupted;
}

/* A space that the limits can cover is worth finishing. That is judged once, since counting takes time. */
static bool stops_early(tuner *self)
{
    const kj_ledger *ledger = &self->ledger;
    if (!self->may_stop_early || ledger->trial_ms == 0 || !kj_search_has_dried_up(self->search))
        return false;
    self->may_stop_early = false;
    double affordable = (double)ledger->tried.count + (ledger->end_ms - kj_now_ms()) / ledger->trial_ms;
    return !kj_space_is_within(self->tuning->space, fmin(affordable, (double)self->max_trials));
}

static kjit_status start_lab(tuner *self)
{
    KJ_TRY(kj_lab_start(&self->lab));
    if (self->lab.is_trivial) {
        kj_log("tune: the answers prove nothing, so only the default is tried");
        self->max_trials = 1;
        self->queued = self->queue[0] == self->ledger.default_candidate;
    }
    return KJIT_OK;
}

static kjit_status run_search(tuner *self)
{
    while (rest(&self->ledger)) {
        KJ_TRY(fill_queue(self));
        self->is_out_of_time = self->queued > 0 && !has_time_for_trial(self);
        self->has_stopped_early = self->queued > 0 && stops_early(self);
        if (self->queued == 0 || self->is_out_of_time || self->has_stopped_early)
            break;
        KJ_TRY(kj_lab_is_up(&self->lab) ? try_head(self) : start_lab(self));
    }

    /* No driver may still be compiling when the finals are timed. NVRTC, which can't disturb them, is left to it. */
    if (self->tuning->facts->language == KJ_CUDA)
        return KJIT_OK;
    self->abandon_ms = self->ledger.is_interrupted ? 0 : self->ledger.end_ms + GRACE_MS;
    for (size_t i = 0; i < self->queued; i++)
        kj_lab_drop(&self->lab, self->queue[i]);
    self->abandon_ms = INFINITY;
    return KJIT_OK;
}

/* ---- The result ---- */

static kjit_status search_and_race(tuner *self, kj_arena *arena, kj_candidate **winner, kj_blob *binary)
{
    kj_ledger *ledger = &self->ledger;
    KJ_TRY(run_search(self));
    if (ledger->is_interrupted)
        return KJIT_OK;

    KJ_TRY(kj_finals_run(ledger, &self->lab, arena, winner, binary));
    kj_trial *by_default = &ledger->default_candidate->trial;
    if (!*winner)
        return KJ_FAIL(KJIT_ERROR_TUNING, "%s: none of the %zu configs tried has passed; the default, %s, %s: %s",
                       self->tuning->problem->text, ledger->tried.count, by_default->config,
                       kj_outcome_name(by_default->outcome), by_default->reason);

    /* What is left of a budget is too little to use, or of no use. It counts as spent, so that asking for the same
     * effort again finds it met. */
    if (self->is_out_of_time || (self->has_stopped_early && isfinite(ledger->end_ms))) {
        by_default->spent_ms += fmax(ledger->end_ms - kj_now_ms(), 0);
        KJ_TRY(kj_ledger_keep(ledger, ledger->default_candidate));
    }
    return KJIT_OK;
}

static kj_candidate *best_so_far(const kj_ledger *ledger)
{
    kj_candidate *fastest = kj_ledger_fastest(ledger, NULL, 0), *holder = ledger->incumbent;
    return kj_has_passed(holder) && fastest->trial.ms > UNRACED_RATIO * holder->trial.ms ? holder : fastest;
}

/* Whether the caller's values, and not the problem, may be why the answers prove nothing. */
static bool has_given_values(const kj_tuning *tuning)
{
    for (size_t i = 0; tuning->inputs && i < tuning->problem->arguments.count; i++)
        if (tuning->inputs[i].data && tuning->inputs[i].bytes)
            return true;
    return kj_tuning_expects_any(tuning);
}

static kjit_status describe_winner(tuner *self, const kj_candidate *winner, kj_arena *arena, kj_winner *out)
{
    kj_config untried;
    bool has_untried = self->queued > 0;
    if (!has_untried)
        KJ_TRY(kj_search_ask(self->search, &untried, &has_untried));
    out->exhaustive =
        self->lab.is_trivial ? !has_given_values(self->tuning) : !has_untried && !kj_search_has_given_up(self->search);

    out->effort = (kj_effort){(int64_t)self->ledger.tried.count, kj_now_ms() - self->ledger.booked_ms};
    KJ_EACH (each, self->ledger.tried) {
        out->effort.ms += (*each)->trial.spent_ms;
        out->exhaustive &= !(*each)->is_oversize;
    }
    if (winner) {
        KJ_NEED(out->config = kj_copy_text(arena, winner->trial.config));
        out->ms = winner->trial.ms;
    }
    return KJIT_OK;
}

kjit_status kj_tune(kj_arena *arena, const kj_tuning *tuning, kj_tuned *out)
{
    KJ_SCRATCH(scratch);
    tuner self;
    KJ_TRY(prepare(&self, &scratch, tuning));

    kj_candidate *winner = NULL;
    kj_blob binary = {0}, exam = {0};
    kjit_status status = search_and_race(&self, arena, &winner, &binary);
    if (status == KJIT_OK && winner && kj_lab_exam(&self.lab, winner, arena, &exam) != KJIT_OK)
        kj_log("tune: no answers are recorded for exports: %s", kjit_error());
    kj_worker_stop(&self.lab.worker);

    /* An interruption fails whatever was waiting for the worker, but is no failure itself. */
    bool is_interrupted = self.ledger.is_interrupted;
    if (status != KJIT_OK && !(is_interrupted && self.lab.worker.is_unwanted))
        return status;

    kj_progress progress = kj_ledger_progress(&self.ledger);
    *out = (kj_tuned){
        .winner.default_ms = progress.default_ms,
        .winner.exam = exam,
        .binary = is_interrupted ? (kj_blob){0} : binary,
        .trials = progress.trials,
        .failed = progress.failed,
        .measured = self.ledger.measured,
        .compiled = self.lab.compiled,
        .interrupted = is_interrupted,
        .stopped_early = self.has_stopped_early,
    };
    return describe_winner(&self, is_interrupted ? best_so_far(&self.ledger) : winner, arena, &out->winner);
}
