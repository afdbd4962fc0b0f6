#include "codegen/c_text.h"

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
