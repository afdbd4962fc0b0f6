#include "api/request.h"

#include "api/options.h"

enum { DEFAULT_BUDGET_MS = 30000 };

static kjit_status read_level(kj_words options, kj_effort_level *out)
{
    static const char *const levels[] = {
        [KJ_STORED] = "stored", [KJ_INSTANT] = "instant", [KJ_BACKGROUND] = "background", [KJ_TUNE] = "tune"};
    const char *word = kj_setting(options, "effort", "KJIT_EFFORT", levels[KJ_INSTANT]);
    ptrdiff_t found = kj_find_name(KJ_NAMES(levels), word);
    if (found < 0)
        return KJ_UNKNOWN(kj_words_find(options, "effort") ? "effort" : "KJIT_EFFORT", word, KJ_NAMES(levels));
    *out = (kj_effort_level)found;
    return KJIT_OK;
}

/* Leaves `*out` as it is if the option is absent. */
static kjit_status read_choice(kj_words options, const char *key, kj_names choices, ptrdiff_t *out)
{
    const char *word = kj_words_find(options, key);
    if (word && (*out = kj_find_name(choices, word)) < 0)
        return KJ_UNKNOWN(key, word, choices);
    return KJIT_OK;
}

/* A count of evals, or a baseline's strategy, asks for the whole of the limit. */
static kjit_status read_manner(kj_words options, kj_request *out)
{
    static const char *const strategies[] = {
        [KJ_GENETIC] = "genetic", [KJ_RANDOM] = "random", [KJ_EXHAUSTIVE] = "exhaustive"};
    static const char *const stops[] = {[false] = "limit", [true] = "early"};
    static const char *const caches[] = {[false] = "cold", [true] = "warm"};
    ptrdiff_t strategy = KJ_GENETIC, is_warm = false;
    KJ_TRY(read_choice(options, "strategy", KJ_NAMES(strategies), &strategy));
    ptrdiff_t stops_early = strategy == KJ_GENETIC && !out->limit.evals;
    KJ_TRY(read_choice(options, "stop", KJ_NAMES(stops), &stops_early));
    KJ_TRY(read_choice(options, "cache", KJ_NAMES(caches), &is_warm));
    out->strategy = (kj_strategy)strategy;
    out->stops_early = stops_early;
    out->is_cache_warm = is_warm;
    return KJIT_OK;
}

kjit_status kj_request_parse(kj_words options, kj_request *out)
{
    static const char *const keys[] = {"effort", "budget",   "evals", "strategy",      "stop",
                                       "seed",   "deadline", "cache", "deterministic", "max_workspace"};
    int64_t seed = 0;
    *out = (kj_request){.max_workspace_bytes = SIZE_MAX};
    KJ_TRY(kj_words_check(options, "option", KJ_NAMES(keys)));
    KJ_TRY(read_level(options, &out->level));
    KJ_TRY(kj_option_duration(options, "budget", &out->limit.ms));
    KJ_TRY(kj_option_duration(options, "deadline", &out->deadline_ms));
    KJ_TRY(kj_option_count(options, "evals", 1, &out->limit.evals));
    KJ_TRY(kj_option_count(options, "seed", 0, &seed));
    KJ_TRY(read_manner(options, out));
    KJ_TRY(kj_option_flag(options, "deterministic", &out->is_deterministic));
    KJ_TRY(kj_option_bytes(options, "max_workspace", NULL, &out->max_workspace_bytes));
    out->seed = (uint64_t)seed;
    out->room_bytes = out->max_workspace_bytes;
    if (out->limit.ms == 0 && out->limit.evals == 0)
        out->limit.ms = DEFAULT_BUDGET_MS;
    return KJIT_OK;
}

kj_store_key kj_problem_key(const kj_problem *problem, const kj_facts *facts, const kj_request *request)
{
    bool is_warm = request->is_cache_warm && !facts->is_cpu;
    return (kj_store_key){
        .problem = problem->text,
        .facts = facts,
        .template_hash = is_warm ? kj_hash_then(problem->op->hash, "cache=warm") : problem->op->hash,
        .is_busy = request->rest != NULL,
        .family = problem->family,
        .sizes = problem->sizes.items,
        .size_count = problem->sizes.count,
    };
}

kjit_status kj_search_key(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, const kj_request *request,
                          kj_store_key *out)
{
    *out = kj_problem_key(problem, facts, request);
    if (request->max_workspace_bytes != SIZE_MAX)
        KJ_NEED(out->problem = kj_format(arena, "%s max_workspace=%zu", problem->text, request->max_workspace_bytes));
    return KJIT_OK;
}
