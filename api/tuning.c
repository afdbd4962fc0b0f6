#include "api/tuning.h"

#include <math.h>

/* One search, and where its results go. */
typedef struct campaign {
    kj_arena *arena;
    const kj_request *request;
    kj_store *store;
    kj_store_key key;
    kj_space space;
    kj_tuning tuning;
    kj_winner stored; /* its config is null unless it is fresh */
} campaign;

kj_store_key kj_results_key(const kj_problem *problem, const kj_facts *facts, const kj_request *request)
{
    kj_store_key key = {problem->text, facts, problem->op->hash};
    if (request->is_cache_warm && !facts->is_cpu)
        key.template_hash = kj_hash_then(key.template_hash, "cache=warm");
    return key;
}

static kjit_status keep_trial(void *user, const kj_trial *trial)
{
    campaign *self = user;
    return kj_store_keep_trial(self->store, &self->key, trial);
}

static bool pass_on_progress(void *user, const kj_progress *progress)
{
    const kj_request *request = ((campaign *)user)->request;
    return !request->watch || request->watch(request->user, progress);
}

/* A fresh winner is the incumbent, and a stale one only a hint. */
static kjit_status recall(campaign *self, kj_store *store)
{
    kj_winner winner;
    kj_freshness freshness;
    KJ_TRY(kj_store_find_winner(store, &self->key, self->arena, &winner, &freshness));
    self->stored = freshness == KJ_FRESH ? winner : (kj_winner){0};
    self->tuning.incumbent = self->stored.config;
    self->tuning.hints = (kj_names){0};
    if (freshness == KJ_STALE)
        KJ_NEED(KJ_PUSH(self->arena, &self->tuning.hints, winner.config));
    return kj_store_trials(store, &self->key, self->arena, &self->tuning.history);
}

static bool has_had(const kj_winner *winner, kj_effort limit)
{
    return winner->config && (winner->exhaustive || (limit.evals && winner->effort.evals >= limit.evals) ||
                              (limit.ms > 0 && winner->effort.ms >= limit.ms));
}

static kj_tuned as_stored(const campaign *self)
{
    kj_tuned tuned = {.winner = self->stored, .trials = (int64_t)self->tuning.history.count};
    KJ_EACH (trial, self->tuning.history)
        tuned.failed += trial->outcome != KJ_PASSED;
    return tuned;
}

/* What earlier searches have left of a budget. It is never 0, which would mean no limit. */
static double budget_left_ms(double budget_ms, kj_trials history)
{
    KJ_EACH (trial, history)
        budget_ms -= trial->spent_ms;
    return fmax(budget_ms, 1);
}

static kjit_status keep_winner(campaign *self, const kj_tuned *tuned)
{
    const kj_tuning *tuning = &self->tuning;
    if (tuned->binary.bytes) {
        kj_config config;
        kj_recipe recipe;
        KJ_TRY(kj_config_parse(&self->space, tuned->winner.config, &config));
        KJ_TRY(kj_generate(self->arena, tuning->problem, tuning->facts, &self->space, &config, &recipe));
        kj_store_keep_binary(self->store, kj_recipe_key(&recipe, tuning->facts), tuned->binary);
    }
    return kj_store_keep_winner(self->store, &self->key, &tuned->winner, tuning->incumbent);
}

static kjit_status search(campaign *self, bool tops_up, kj_tuned *out)
{
    kj_tuning *tuning = &self->tuning;
    KJ_TRY(recall(self, self->store));
    if (tops_up && tuning->limit.ms > 0)
        tuning->limit.ms = budget_left_ms(tuning->limit.ms, tuning->history);
    KJ_TRY(kj_tune(self->arena, tuning, out));
    return out->winner.config ? keep_winner(self, out) : KJIT_OK;
}

kjit_status kj_context_tune(kjit_context *ctx, const kj_problem *problem, const kj_request *request, bool tops_up,
                            kj_arena *arena, kj_tuned *out)
{
    campaign self = {.arena = arena, .request = request, .key = kj_results_key(problem, ctx->facts, request)};
    self.tuning = (kj_tuning){
        .problem = problem,
        .facts = ctx->facts,
        .space = &self.space,
        .inputs = request->inputs,
        .limit = request->limit,
        .seed = request->seed,
        .deadline_ms = request->deadline_ms,
        .is_cache_warm = request->is_cache_warm,
        .keep = keep_trial,
        .watch = pass_on_progress,
        .user = &self,
    };
    *out = (kj_tuned){0};
    KJ_TRY(kj_problem_space(arena, problem, ctx->facts, &self.space));

    /* Asked of the context's own store, so that a read-only one which holds enough effort will do. */
    if (tops_up && recall(&self, ctx->store) == KJIT_OK && has_had(&self.stored, request->limit)) {
        *out = as_stored(&self);
        return KJIT_OK;
    }

    const char *path = ctx->store_path;
    if (!path)
        KJ_TRY(kj_store_default_path(arena, &path));
    KJ_TRY(kj_store_open(path, KJ_STORE_DURABLE, &self.store));
    kjit_status status = search(&self, tops_up, out);
    kj_store_close(self.store);
    ctx->compiled += out->compiled;
    return status;
}
