#include "api/reply.h"

#include <stdlib.h>

static kjit_status find(kj_readings readings, const char *key, const kj_reading **out)
{
    KJ_REQUIRE(key);
    KJ_SCRATCH(scratch);
    kj_names keys = {0};
    KJ_EACH (reading, readings) {
        if (kj_same((*out = reading)->key, key))
            return KJIT_OK;
        KJ_NEED(KJ_PUSH(&scratch, &keys, reading->key));
    }
    return KJ_UNKNOWN("key", key, keys);
}

kjit_status kj_pick_text(kj_readings readings, const char *key, const char **out)
{
    const kj_reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, key, &found));
    *out = found->text;
    return KJIT_OK;
}

kjit_status kj_pick_number(kj_readings readings, const char *key, double *out)
{
    const kj_reading *found;
    KJ_REQUIRE(out);
    KJ_TRY(find(readings, key, &found));
    *out = found->number;
    return KJIT_OK;
}

kjit_status kj_reply_create(kjit_reply **out)
{
    KJ_REQUIRE(out);
    KJ_NEED(*out = calloc(1, sizeof **out));
    return KJIT_OK;
}

static kjit_status add(kj_arena *arena, const char *subject, kj_reading reading, kj_readings *list)
{
    KJ_NEED(!subject || (reading.key = kj_format(arena, "%s.%s", reading.key, subject)));
    KJ_NEED(KJ_PUSH(arena, list, reading));
    return KJIT_OK;
}

kjit_status kj_reply_add(kjit_reply *reply, const char *subject, kj_readings texts, kj_readings numbers)
{
    KJ_EACH (reading, texts) {
        kj_reading copy = *reading;
        KJ_NEED(copy.text && (copy.text = kj_copy_text(&reply->arena, copy.text)));
        KJ_TRY(add(&reply->arena, subject, copy, &reply->texts));
    }
    KJ_EACH (reading, numbers)
        KJ_TRY(add(&reply->arena, subject, *reading, &reply->numbers));
    return KJIT_OK;
}

kjit_status kj_reply_finish(kjit_status status, kjit_reply **reply)
{
    if (status != KJIT_OK) {
        kjit_reply_destroy(*reply);
        *reply = NULL;
    }
    return status;
}

kjit_status kjit_reply_text(const kjit_reply *reply, const char *key, const char **out)
{
    KJ_REQUIRE(reply);
    return kj_pick_text(reply->texts, key, out);
}

kjit_status kjit_reply_number(const kjit_reply *reply, const char *key, double *out)
{
    KJ_REQUIRE(reply);
    return kj_pick_number(reply->numbers, key, out);
}

void kjit_reply_destroy(kjit_reply *reply)
{
    if (reply)
        kj_arena_free(&reply->arena);
    free(reply);
}
