#include "codegen/c_text.h"

#include <ctype.h>
#include <math.h>

void kj_text_add_c_value(kj_text *text, kj_value value)
{
    if (value.kind == KJ_VALUES) {
        for (size_t i = 0; i < value.list.count; i++) {
            kj_text_add(text, "%s", i ? ", " : "");
            kj_text_add_c_value(text, value.list.items[i]);
        }
    } else if (value.kind == KJ_REAL && !isfinite(value.real)) {
        kj_text_add(text, "(%d.0f / 0.0f)", isnan(value.real) ? 0 : value.real < 0 ? -1 : 1);
    } else if (value.kind == KJ_INT && value.integer == INT64_MIN) {
        kj_text_add(text, "(-9223372036854775807 - 1)");
    } else {
        bool is_negative = value.kind != KJ_STRING && signbit(kj_value_real(value));
        kj_text_add(text, "%s", is_negative ? "(" : "");
        kj_text_add_value(text, value);
        kj_text_add(text, "%s", is_negative ? ")" : "");
    }
}

/* A digit that follows would join an escape of fewer than three. */
static char *put_escape(char *to, unsigned byte, bool is_before_digit)
{
    *to++ = '\\';
    for (int shift = is_before_digit || byte >= 64 ? 6 : byte >= 8 ? 3 : 0; shift >= 0; shift -= 3)
        *to++ = (char)('0' + (byte >> shift & 7));
    return to;
}

void kj_text_add_c_bytes(kj_text *text, kj_blob bytes)
{
    enum { LINE_LENGTH = 110 };
    const unsigned char *at = bytes.data;
    if (!at) {
        kj_text_add(text, "NULL");
        return;
    }
    for (const unsigned char *end = at + bytes.bytes;; kj_text_append(text, "\n    ", 5)) {
        char line[LINE_LENGTH + 8] = "\"", *to = line + 1;
        for (; at < end && to < line + LINE_LENGTH; at++) {
            if (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\' && *at != '?') /* two of which start a trigraph */
                *to++ = (char)*at;
            else
                to = put_escape(to, *at, at + 1 < end && at[1] >= '0' && at[1] <= '9');
        }
        *to++ = '"';
        kj_text_append(text, line, (size_t)(to - line));
        if (at == end)
            return;
    }
}

void kj_text_add_c_string(kj_text *text, const char *string)
{
    kj_text_add_c_bytes(text, (kj_blob){string, string ? strlen(string) : 0});
}

void kj_text_add_c_dtype(kj_text *text, kj_dtype dtype)
{
    kj_text_add(text, "KJ_");
    for (const char *at = kj_dtype_name(dtype); *at; at++)
        kj_text_add(text, "%c", toupper(*at));
}
