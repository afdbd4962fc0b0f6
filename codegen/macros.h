/* Making a config's values hold in source that was written without them in mind. */
#pragma once

#include "base/text.h"

/* A tuned parameter, and its value as C. */
typedef struct kj_macro {
    const char *name, *value;
} kj_macro;

typedef KJ_LIST(kj_macro) kj_macros; /* at most 64 */

/* Appends `source`, which follows the #define of each macro, with these edits. Every line keeps its number.
 *
 *     #define BLOCK 16              takes the tuned value
 *     const int BLOCK = 16;         does too, and is no macro wherever that constant can be named
 *     template <int BLOCK>          is no macro in this template
 *     int BLOCK = 16;               is an #error
 *     #include <library.h>          does not see the macro, if one of the above comes only later
 *     #pragma unroll BLOCK          is dropped if the value is 0, which leaves unrolling to the compiler */
void kj_macros_impose(kj_text *out, kj_macros macros, const char *source);

/* Whether source that has been through that gave the name a meaning of its own, without first testing for a macro.
 * If so, a compiler's -D can't set it in the original. */
bool kj_macro_is_fixed_by(const char *source, const char *name);

/* Appends `code` with each macro's name replaced by its value. */
void kj_macros_substitute(kj_text *out, kj_macros macros, const char *code);
