#include "api/tuning.h"

#include "base/clock.h"
#include "codegen/outline.h"
#include "tuner/fill.h"

#include <math.h>

enum { MAX_BORROWED_HINTS = 2 };

/* One search, and where its results go. */
typedef struct campaign {
    kjit_context *ctx; /* null if the search is only weighed */
    const kj_request *request;
    kj_request of_plans; /* the same, with no expected results */
    bool tops_up;
    kj_chooser chooser; /* whose store is the one in use */
    kj_store_key key;
    kj_hash trials_hash; /* in place of the key's, for trials */
    kj_tuning tuning;
    kj_blob inputs[KJ_MAX_BUFFERS];
    kj_winner stored; /* its config is null unless it is fresh, and can stand as this search's own */
} campaign;

/* ---- What the tuner is told, and tells ---- */

static kj_store_key for_trials(const campaign *self, kj_store_key key)
{
    key.template_hash = self->trials_hash;
    return key;
}

/* A live plan gains from a winner even if the store can't keep it. */
static kjit_status if_it_matters(const campaign *self, kjit_status status)
{
    return status == KJIT_ERROR_STORE && self->key.is_busy ? KJIT_OK : status;
}

static kjit_status keep_trial(void *user, const kj_trial *trial)
{
    campaign *self = user;
    kj_store_key key = for_trials(self, self->key);
    return if_it_matters(self, kj_store_keep_trial(self->chooser.store, &key, trial));
}

static bool pass_on_progress(void *user, const kj_progress *progress)
{
    const campaign *self = user;
    const kjit_context *ctx = self->ctx;
    if (self->request->watch)
        return self->request->watch(self->request->user, self->tuning.problem, progress);
    kjit_progress told = {self->tuning.problem->text, progress->trials,     progress->failed,
                          progress->best_ms,          progress->default_ms, progress->left_ms};
    return self->key.is_busy || !ctx->watcher || ctx->watcher(ctx->watcher_user, &told) == 0;
}

static void pass_on_rest(void *user)
{
    const kj_request *request = ((campaign *)user)->request;
    request->rest(request->user);
}

/* An array that grows with a range is of the wrong size for most buckets, which then go without. */
static void brief_tuner(campaign *self, size_t bucket_count)
{
    const kj_request *request = self->request;
    const kj_problem *bucket = self->chooser.problem;
    for (size_t i = 0; request->inputs && i < bucket->arguments.count; i++)
        if (request->inputs[i].bytes == bucket->arguments.items[i].array.bytes)
            self->inputs[i] = request->inputs[i];

    int64_t shares = (int64_t)bucket_count;
    self->tuning = (kj_tuning){
        .facts = self->chooser.facts,
        .space = &self->chooser.space,
        .inputs = self->inputs,
        .expected = request->expected,
        .limit = {request->limit.evals ? (request->limit.evals - 1) / shares + 1 : 0,
                  request->limit.ms / (double)shares},
        .strategy = request->strategy,
        .stops_early = request->stops_early,
        .seed = request->seed,
        .deadline_ms = request->deadline_ms,
        .is_cache_warm = request->is_cache_warm,
        .max_workspace_bytes = &request->room_bytes,
        .keep = keep_trial,
        .watch = pass_on_progress,
        .rest = request->rest ? pass_on_rest : NULL,
        .user = self,
    };
}

/* ---- What the store holds ---- */

/* A winner may owe its place to other answers than those that are expected now. */
static bool is_vouched_for(const campaign *self, const char *config)
{
    KJ_EACH (trial, self->tuning.history)
        if (kj_same(trial->config, config))
            return trial->outcome == KJ_PASSED;
    return false;
}

static bool meets(const kj_winner *winner, kj_effort limit)
{
    return winner->exhaustive || (limit.evals && winner->effort.evals >= limit.evals) ||
           (limit.ms > 0 && winner->effort.ms >= limit.ms);
}

static bool has_had_enough(const campaign *self)
{
    const kj_winner *winner = &self->stored;
    if (!self->tops_up || !winner->config || (self->tuning.expected && !is_vouched_for(self, winner->config)))
        return false;
    bool is_unassailable = self->key.is_busy && !winner->is_busy;
    return is_unassailable || meets(winner, self->tuning.limit);
}

/* A fresh winner is the incumbent. One that is stale, or for an offline search, busy, is only a hint. */
static kjit_status recall(campaign *self, const kj_store_key *key)
{
    kj_arena *arena = self->chooser.arena;
    kj_winner winner;
    kj_freshness freshness;
    kj_choice choice = {0};
    KJ_TRY(kj_store_find_winner(self->chooser.store, key, arena, &winner, &freshness));
    if (freshness == KJ_FRESH && (key->is_busy || !winner.is_busy))
        KJ_TRY(kj_choose_named(&self->chooser, winner.config, "winner", &choice));
    self->stored = choice.config ? winner : (kj_winner){0};
    self->tuning.incumbent = self->stored.config;
    if (freshness != KJ_ABSENT)
        KJ_NEED(KJ_PUSH(arena, &self->tuning.hints, winner.config));
    kj_store_key trials = for_trials(self, *key);
    return if_it_matters(self, kj_store_trials(self->chooser.store, &trials, arena, &self->tuning.history));
}

/* A search within max_workspace is needless if the best of all fits. */
static kjit_status recall_either(campaign *self)
{
    kj_store_key common = kj_problem_key(self->chooser.problem, self->chooser.facts, self->chooser.request);
    KJ_TRY(recall(self, &common));
    return has_had_enough(self) || kj_same(common.problem, self->key.problem) ? KJIT_OK : recall(self, &self->key);
}

static kj_tuned as_stored(const campaign *self)
{
    kj_tuned tuned = {.winner = self->stored, .trials = (int64_t)self->tuning.history.count};
    KJ_EACH (trial, self->tuning.history)
        tuned.failed += trial->outcome != KJ_PASSED;
    kj_log("tune: %s: the store holds enough effort", self->key.problem);
    return tuned;
}

/* The winners of the nearest problems, as like themselves as this space allows. */
static kjit_status borrow_hints(campaign *self, kj_models models)
{
    kj_arena *arena = self->chooser.arena;
    const kj_space *space = &self->chooser.space;
    kj_names nearest, *hints = &self->tuning.hints;
    KJ_TRY(kj_store_nearest(self->chooser.store, &self->key, models, arena, &nearest));
    size_t most = hints->count + MAX_BORROWED_HINTS;
    for (size_t i = 0; i < nearest.count && hints->count < most; i++) {
        kj_config config;
        const char *hint;
        if (kj_config_adapt(space, nearest.items[i], &config) != KJIT_OK)
            continue;
        KJ_NEED(hint = kj_config_text(arena, space, &config));
        if (kj_find_name(*hints, hint) < 0)
            KJ_NEED(KJ_PUSH(arena, hints, hint));
    }
    return KJIT_OK;
}

/* What earlier searches have left of a budget. It is never 0, which would mean no limit. */
static double budget_left_ms(double budget_ms, kj_trials history)
{
    KJ_EACH (trial, history)
        budget_ms -= trial->spent_ms;
    return fmax(budget_ms, 1);
}

/* ---- The search ---- */

static kjit_status add_outline(campaign *self, kj_winner *winner)
{
    kj_outline outline;
    kj_text wire = {.arena = self->chooser.arena};
    KJ_TRY(kj_problem_outline(wire.arena, self->tuning.problem, self->ctx->facts, &outline));
    kj_outline_write(&wire, &outline);
    KJ_NEED(!wire.failed);
    winner->outline = (kj_blob){wire.data, wire.length};
    return KJIT_OK;
}

static kjit_status keep_winner(campaign *self, kj_tuned *tuned)
{
    kj_store *store = self->chooser.store;
    kj_choice choice;
    KJ_TRY(kj_choose_named(&self->chooser, tuned->winner.config, "winner", &choice));
    if (choice.config && tuned->binary.bytes) {
        kj_store_key key = kj_problem_key(self->tuning.problem, self->ctx->facts, self->chooser.request);
        kj_stored_recipe recipe;
        KJ_TRY(kj_choice_to_store(self->chooser.arena, &choice, key.facts, &recipe));
        kj_store_keep_binary(store, recipe.binary, tuned->binary);
        kj_store_keep_recipe(store, &key, &recipe);
    }
    KJ_TRY(add_outline(self, &tuned->winner));
    KJ_TRY(if_it_matters(self, kj_store_keep_winner(store, &self->key, &tuned->winner, self->tuning.incumbent)));
    kj_recent_forget(&self->ctx->recent, self->key.family);
    return KJIT_OK;
}

/* Whether the time to the request's end is less than the limit, which it then replaces. */
static bool cut_limit(const kj_request *request, kj_effort *limit)
{
    double room_ms = request->end_ms > 0 ? fmax(request->end_ms - kj_now_ms(), 1) : INFINITY;
    bool is_cut = room_ms < (limit->ms > 0 ? limit->ms : INFINITY);
    limit->ms = is_cut ? room_ms : limit->ms;
    return is_cut;
}

static kjit_status search(campaign *self, kj_finding *found)
{
    kj_tuning *tuning = &self->tuning;
    kj_tuned *out = &found->tuned;
    kj_effort asked = tuning->limit;
    KJ_TRY(recall_either(self));
    if (has_had_enough(self)) {
        *out = as_stored(self);
        return KJIT_OK;
    }
    if (self->tops_up && tuning->limit.ms > 0)
        tuning->limit.ms = budget_left_ms(tuning->limit.ms, tuning->history);
    bool is_cut = cut_limit(self->request, &tuning->limit);
    kj_log("tune: %s: searching on from %zu trials", self->key.problem, tuning->history.count);
    KJ_TRY(kj_chooser_find_space(&self->chooser));
    if (tuning->strategy == KJ_GENETIC) {
        KJ_TRY(borrow_hints(self, KJ_THIS_MODEL));
        KJ_TRY(borrow_hints(self, KJ_OTHER_MODELS));
    }
    tuning->problem = self->chooser.problem;
    KJ_TRY(kj_tune(self->chooser.arena, tuning, out));
    found->has_searched = true;
    found->is_cut_short = is_cut && !meets(&out->winner, asked);
    self->ctx->tally.compiled += out->compiled;
    return out->winner.config ? keep_winner(self, out) : KJIT_OK;
}

/* Two searches at once would spoil each other's times, and may be for the same problem. */
static kjit_status search_alone(campaign *self, kj_finding *out)
{
    kjit_context *ctx = self->ctx;
    const char *path = ctx->store_path;
    if (!path)
        KJ_TRY(kj_store_default_path(self->chooser.arena, &path));
    KJ_TRY(kj_store_open(path, KJ_STORE_DURABLE, &self->chooser.store));
    kj_store_limit_cache(self->chooser.store, (int64_t)ctx->cache_bytes);

    pthread_mutex_lock(&ctx->search_lock);
    kj_background_pause(ctx);
    kjit_status status = kj_store_lay_over(self->chooser.store, ctx->system_store_paths);
    if (status == KJIT_OK)
        status = search(self, out);
    kj_background_resume(ctx);
    pthread_mutex_unlock(&ctx->search_lock);
    kj_store_close(self->chooser.store);
    return status;
}

/* Takes a campaign that has its request, and its chooser's arena, store, facts and problem. */
static kjit_status prepare(campaign *self, size_t bucket_count)
{
    kj_chooser *chooser = &self->chooser;
    self->of_plans = *self->request;
    self->of_plans.expected = NULL;
    chooser->request = &self->of_plans;
    self->trials_hash = kj_problem_key(chooser->problem, chooser->facts, self->request).template_hash;
    brief_tuner(self, bucket_count);
    KJ_TRY(kj_fill_matrices(chooser->arena, chooser->problem, self->request->seed, self->inputs));
    return kj_search_key(chooser->arena, chooser->problem, chooser->facts, &self->of_plans, &self->key);
}

kjit_status kj_tune_bucket(kjit_context *ctx, kj_problems buckets, size_t index, const kj_request *request,
                           bool tops_up, kj_arena *arena, kj_finding *out)
{
    *out = (kj_finding){.bucket = buckets.items[index]};
    campaign self = {ctx, request, .tops_up = tops_up,
                     .chooser = {arena, ctx->store, ctx->facts, .problem = out->bucket}};
    KJ_TRY(prepare(&self, buckets.count));
    if (self.key.is_busy)
        return search(&self, out);

    /* Asked of the context's own store, so that a read-only one which holds enough effort will do. */
    if (tops_up && recall_either(&self) == KJIT_OK && has_had_enough(&self)) {
        out->tuned = as_stored(&self);
        return KJIT_OK;
    }
    return search_alone(&self, out);
}

kjit_status kj_tune_buckets(kjit_context *ctx, const kj_problem *problem, const kj_request *request, bool tops_up,
                            kj_arena *arena, kj_findings *out)
{
    kj_problems buckets;
    KJ_TRY(kj_problem_buckets(arena, problem, &buckets));
    *out = (kj_findings){0};
    for (size_t i = 0; i < buckets.count; i++) {
        kj_finding finding;
        KJ_TRY(kj_tune_bucket(ctx, buckets, i, request, tops_up, arena, &finding));
        KJ_NEED(KJ_PUSH(arena, out, finding));
        if (finding.tuned.interrupted || finding.is_cut_short)
            return KJIT_OK;
    }
    if (buckets.count > 1) { /* it has no winner of its own, whose keeping would do this */
        kj_store_key key = kj_problem_key(problem, ctx->facts, request);
        kj_store_clear_wanted(ctx->store, &key);
    }
    return KJIT_OK;
}

kjit_status kj_check_uninterrupted(kj_findings findings)
{
    const kj_finding *last = &findings.items[findings.count - 1];
    if (!last->tuned.interrupted)
        return KJIT_OK;
    return KJ_FAIL(KJIT_ERROR_INTERRUPTED,
                   "%s: the search was interrupted; its trials are kept, and the next goes on from them",
                   last->bucket->text);
}

kjit_status kj_weigh_search(kj_arena *arena, kj_store *store, const kj_facts *facts, const kj_problem *problem,
                            const kj_request *request, kj_debt *out)
{
    kj_problems buckets;
    KJ_TRY(kj_problem_buckets(arena, problem, &buckets));
    *out = (kj_debt){.is_paid = true};
    KJ_EACH (bucket, buckets) {
        campaign self = {.request = request, .tops_up = true, .chooser = {arena, store, facts, .problem = *bucket}};
        KJ_TRY(prepare(&self, buckets.count));
        KJ_TRY(recall_either(&self));
        out->winner = self.stored;
        if (has_had_enough(&self))
            continue;
        kj_effort limit = self.tuning.limit;
        int64_t tried = (int64_t)self.tuning.history.count;
        out->is_paid = false;
        out->effort.evals += limit.evals > tried ? limit.evals - tried : 0;
        out->effort.ms += limit.ms > 0 ? budget_left_ms(limit.ms, self.tuning.history) : 0;
    }
    return KJIT_OK;
}
