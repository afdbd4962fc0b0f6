/* Values and expressions as C source. */
#pragma once

#include "base/expr.h"

/* A number as a literal that is safe beside any operator, a string as it is, and a list with commas between. */
void kj_text_add_c_value(kj_text *text, kj_value value);

/* Any bytes as a string literal, in lines of a readable length; null data as NULL. */
void kj_text_add_c_bytes(kj_text *text, kj_blob bytes);
void kj_text_add_c_string(kj_text *text, const char *string);

/* As KJ_F32. */
void kj_text_add_c_dtype(kj_text *text, kj_dtype dtype);

/* What a slot of an expression is in the source: a variable that holds one element of `dtype`. */
typedef struct kj_c_variable {
    const char *name;
    kj_dtype dtype;
} kj_c_variable;

/* Prints a bound tree of numbers in the terms of templates/dialect/math.kjh, converted at the end to a real or not.
 * Integers are `i64`, reals are `number`, and a range is SIZE(its name). A tree with a list or a string in it is bad
 * input. */
kjit_status kj_expr_to_c(kj_arena *arena, const kj_expr *bound, const kj_c_variable *slots, bool as_real,
                         const char **out);

/* The same with no conversion. */
kjit_status kj_expr_to_plain_c(kj_arena *arena, const kj_expr *bound, const kj_c_variable *slots, bool *is_real,
                               const char **out);

/* What `${expr}` stands for in a built-in template: its value, or if it is an integer of ranges, a string of its code.
 */
kjit_status kj_splice_value(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_value *out);
