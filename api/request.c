#include "api/request.h"

#include "api/options.h"
#include "codegen/features.h"

enum {
    DEFAULT_BUDGET_MS = 30000,
    TEMPLATE_BYTES = 8, /* the start of a stamp's hash, which is the template's own however it was measured */
};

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

static kj_hash hash_on(kj_hash hash, const void *data, size_t bytes)
{
    return kj_hash_then(hash, data ? kj_hash_to_hex(kj_hash_bytes(data, bytes)).text : "");
}

/* A verdict rests on the expected results, and on all that they must be the results of. */
static kj_hash hash_expectation(kj_hash hash, const kj_problem *problem, const kj_request *request)
{
    for (size_t i = 0; i < problem->arguments.count; i++) {
        const char *fill = problem->arguments.items[i].fill.formula;
        kj_blob input = request->inputs ? request->inputs[i] : (kj_blob){0};
        hash = hash_on(hash_on(hash, input.data, input.bytes), request->expected[i].data, request->expected[i].bytes);
        if (!input.data && fill && strstr(fill, KJ_FILL_RANDOM))
            hash = hash_on(hash, &request->seed, sizeof request->seed);
    }
    KJ_EACH (scalar, problem->scalars)
        hash = hash_on(hash, &scalar->value.integer, sizeof scalar->value.integer); /* or a real's bits */
    return hash;
}

kj_store_key kj_problem_key(const kj_problem *problem, const kj_facts *facts, const kj_request *request)
{
    bool is_warm = request->is_cache_warm && !facts->is_cpu;
    kj_hash hash = is_warm ? kj_hash_then(problem->op->hash, "cache=warm") : problem->op->hash;
    if (request->expected)
        hash = hash_expectation(hash, problem, request);
    memcpy(hash.bytes, problem->op->hash.bytes, TEMPLATE_BYTES);
    return (kj_store_key){
        .problem = problem->text,
        .facts = facts,
        .template_hash = hash,
        .is_busy = request->rest != NULL,
        .family = problem->family,
        .sizes = problem->sizes.items,
        .size_count = problem->sizes.count,
        .features = kj_feature_bits(problem),
        .flops = problem->flops,
        .bytes = problem->bytes,
        .file = problem->op->is_builtin ? NULL : problem->op->files.items[0],
    };
}

bool kj_is_stamped_by(kj_hash template_hash, const kj_op *op)
{
    return memcmp(template_hash.bytes, op->hash.bytes, TEMPLATE_BYTES) == 0;
}

kjit_status kj_search_key(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, const kj_request *request,
                          kj_store_key *out)
{
    *out = kj_problem_key(problem, facts, request);
    if (request->max_workspace_bytes != SIZE_MAX)
        KJ_NEED(out->problem = kj_format(arena, "%s max_workspace=%zu", problem->text, request->max_workspace_bytes));
    return KJIT_OK;
}
