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
 *     const int BLOCK = 16;         does too, and the macro ends here
 *     template <int BLOCK>          the macro ends here
 *     #include <library.h>          does not see the macro, if one of the above comes only later
 *     #pragma unroll BLOCK          is dropped if the value is 0, which leaves unrolling to the compiler */
void kj_macros_impose(kj_text *out, kj_macros macros, const char *source);

/* Appends `code` with each macro's name replaced by its value. */
void kj_macros_substitute(kj_text *out, kj_macros macros, const char *code);
