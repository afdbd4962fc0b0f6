#include "api/request.h"

enum { DEFAULT_BUDGET_MS = 30000 };

static kjit_status read_duration(kj_words options, const char *key, double *out_ms)
{
    const char *word = kj_words_find(options, key);
    if (word && !(kj_parse_duration_ms(word, out_ms) && *out_ms > 0))
        return KJ_BAD_INPUT("%s '%.100s' must be a time above zero, such as 500ms, 30s, 5m or 1h", key, word);
    return KJIT_OK;
}

static kjit_status read_count(kj_words options, const char *key, int least, int64_t *out)
{
    const char *word = kj_words_find(options, key);
    if (word && !(kj_parse_int(word, out) && *out >= least))
        return KJ_BAD_INPUT("%s '%.100s' must be a whole number of at least %d", key, word, least);
    return KJIT_OK;
}

static kjit_status read_level(kj_words options, kj_effort_level *out)
{
    static const char *const levels[] = {[KJ_INSTANT] = "instant", [KJ_TUNE] = "tune"};
    const char *word = kj_setting(options, "effort", "KJIT_EFFORT", levels[KJ_INSTANT]);
    ptrdiff_t found = kj_find_name(KJ_NAMES(levels), word);
    if (found < 0)
        return KJ_UNKNOWN(kj_words_find(options, "effort") ? "effort" : "KJIT_EFFORT", word, KJ_NAMES(levels));
    *out = (kj_effort_level)found;
    return KJIT_OK;
}

static kjit_status read_cache(kj_words options, bool *is_warm)
{
    static const char *const states[] = {"cold", "warm"};
    const char *word = kj_words_find(options, "cache");
    if (word && kj_find_name(KJ_NAMES(states), word) < 0)
        return KJ_UNKNOWN("cache", word, KJ_NAMES(states));
    *is_warm = word && kj_same(word, "warm");
    return KJIT_OK;
}

kjit_status kj_request_parse(kj_words options, kj_request *out)
{
    static const char *const keys[] = {"effort", "budget", "evals", "seed", "deadline", "cache"};
    int64_t seed = 0;
    *out = (kj_request){0};
    KJ_TRY(kj_words_check(options, "option", KJ_NAMES(keys)));
    KJ_TRY(read_level(options, &out->level));
    KJ_TRY(read_duration(options, "budget", &out->limit.ms));
    KJ_TRY(read_duration(options, "deadline", &out->deadline_ms));
    KJ_TRY(read_count(options, "evals", 1, &out->limit.evals));
    KJ_TRY(read_count(options, "seed", 0, &seed));
    KJ_TRY(read_cache(options, &out->is_cache_warm));
    out->seed = (uint64_t)seed;
    if (out->limit.ms == 0 && out->limit.evals == 0)
        out->limit.ms = DEFAULT_BUDGET_MS;
    return KJIT_OK;
}
