#include "api/query.h"

static kjit_status find(const kj_reading *readings, size_t count, const char *key, const kj_reading **out)
{
    KJ_REQUIRE(key);
    KJ_SCRATCH(scratch);
    kj_names keys = {0};
    for (*out = readings; *out < readings + count; ++*out) {
        if (kj_same((*out)->key, key))
            return KJIT_OK;
        KJ_NEED(KJ_PUSH(&scratch, &keys, (*out)->key));
    }
    return KJ_UNKNOWN("key", key, keys);
}

kjit_status kj_query_text(const kj_reading *readings, size_t count, const char *key, const char **out)
{
    const kj_reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, count, key, &found));
    *out = found->text;
    return KJIT_OK;
}

kjit_status kj_query_number(const kj_reading *readings, size_t count, const char *key, double *out)
{
    const kj_reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, count, key, &found));
    *out = found->number;
    return KJIT_OK;
}
