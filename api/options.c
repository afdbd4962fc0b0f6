#include "api/options.h"

kjit_status kj_option_duration(kj_words options, const char *key, double *out_ms)
{
    const char *word = kj_words_find(options, key);
    if (word && !(kj_parse_duration_ms(word, out_ms) && *out_ms > 0))
        return KJ_BAD_INPUT("%s '%.100s' must be a time above zero, such as 500ms, 30s, 5m or 1h", key, word);
    return KJIT_OK;
}

kjit_status kj_option_count(kj_words options, const char *key, int least, int64_t *out)
{
    const char *word = kj_words_find(options, key);
    if (word && !(kj_parse_int(word, out) && *out >= least))
        return KJ_BAD_INPUT("%s '%.100s' must be a whole number of at least %d", key, word, least);
    return KJIT_OK;
}

kjit_status kj_option_flag(kj_words options, const char *key, bool *out)
{
    const char *word = kj_words_find(options, key);
    if (word && !kj_same(word, "0") && !kj_same(word, "1"))
        return KJ_BAD_INPUT("%s '%.100s' must be 0 or 1", key, word);
    if (word)
        *out = kj_same(word, "1");
    return KJIT_OK;
}

kjit_status kj_option_share(kj_words options, const char *key, double *out)
{
    const char *word = kj_words_find(options, key);
    if (word && !(kj_parse_real(word, out) && *out > 0 && *out <= 1))
        return KJ_BAD_INPUT("%s '%.100s' must be a number above 0 and at most 1", key, word);
    return KJIT_OK;
}

static bool parse_bytes(const char *word, size_t *out)
{
    static const char UNITS[] = "KMG";
    char digits[24] = "";
    size_t length = strspn(word, "0123456789");
    const char *unit = word[length] ? strchr(UNITS, word[length]) : NULL;
    if (length >= sizeof digits || word[length + !!unit])
        return false;

    int64_t count;
    int shift = unit ? 10 * (int)(unit - UNITS + 1) : 0;
    if (!kj_parse_int(memcpy(digits, word, length), &count) || count > INT64_MAX >> shift)
        return false;
    *out = (size_t)count << shift;
    return true;
}

kjit_status kj_option_bytes(kj_words options, const char *key, const char *variable, size_t *out)
{
    const char *given = kj_words_find(options, key);
    const char *word = variable ? kj_setting(options, key, variable, NULL) : given;
    if (word && !parse_bytes(word, out))
        return KJ_BAD_INPUT("%s '%.100s' must be a number of bytes, such as 4096, 64K, 16M or 1G",
                            given ? key : variable, word);
    return KJIT_OK;
}
