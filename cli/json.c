#include "cli/json.h"

#include <math.h>

static json_t *unless_failed(json_t *container, int result)
{
    if (result == 0)
        return container;
    json_decref(container);
    return NULL;
}

json_t *kj_json_append(json_t *array, json_t *item)
{
    return unless_failed(array, json_array_append_new(array, item));
}

json_t *kj_json_merge(json_t *object, json_t *more)
{
    return unless_failed(object, json_object_update_new(object, more));
}

json_t *kj_json_object(const kj_json_field *fields)
{
    json_t *object = json_object();
    for (; fields->key; fields++)
        object = unless_failed(object, json_object_set_new(object, fields->key, fields->value));
    return object;
}

/* The length of the well-formed UTF-8 sequence that starts at `at`, or 0. */
static size_t sequence_bytes(const uint8_t *at)
{
    static const uint32_t LEAST_CODE[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*at < 0x80)
        return 1;
    if (*at < 0xc0 || *at >= 0xf8)
        return 0;

    size_t bytes = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t code = *at & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= LEAST_CODE[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

json_t *kj_json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *as_it_is = json_string(text);
    if (as_it_is)
        return as_it_is;

    KJ_SCRATCH(scratch);
    kj_text valid = {.arena = &scratch};
    while (*text) {
        size_t bytes = sequence_bytes((const uint8_t *)text);
        if (bytes)
            kj_text_append(&valid, text, bytes);
        else
            kj_text_add(&valid, "\xef\xbf\xbd");
        text += bytes ? bytes : 1;
    }
    return json_string(kj_text_string(&valid));
}

json_t *kj_json_measure(double value)
{
    return isfinite(value) && value > 0 ? json_real(value) : json_null();
}

json_t *kj_json_value(kj_value value)
{
    if (value.kind == KJ_INT)
        return json_integer(value.integer);
    if (value.kind == KJ_STRING)
        return kj_json_text(value.string);
    if (value.kind == KJ_REAL && isfinite(value.real))
        return json_real(value.real);
    if (value.kind == KJ_REAL)
        return json_string(isnan(value.real) ? "nan" : value.real > 0 ? "inf" : "-inf");

    json_t *array = json_array();
    for (size_t i = 0; i < value.list.count; i++)
        array = kj_json_append(array, kj_json_value(value.list.items[i]));
    return array;
}

json_t *kj_json_names(kj_names names)
{
    json_t *array = json_array();
    KJ_EACH (name, names)
        array = kj_json_append(array, kj_json_text(*name));
    return array;
}

json_t *kj_json_base64(kj_blob blob)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    KJ_SCRATCH(scratch);
    kj_text text = {.arena = &scratch};
    const uint8_t *data = blob.data;
    for (size_t at = 0; at < blob.bytes; at += 3) {
        size_t left = blob.bytes - at;
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < left ? data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            kj_text_append(&text, i <= left ? &DIGITS[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
    return json_string(kj_text_string(&text));
}
