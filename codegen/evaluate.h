/* Evaluating a template's expressions, with errors that point at its lines. */
#pragma once

#include "codegen/op.h"

/* Puts "FILE:LINE: " in front of the last error, unless `status` is KJIT_OK. */
void kj_blame(kj_place place, kjit_status status);

/* KJ_TRY, for a call whose failure is the fault of the line at `place`. */
#define KJ_TRY_AT(place, call)                                                                                         \
    do {                                                                                                               \
        kjit_status kj_tried_at = (call);                                                                              \
        kj_blame(place, kj_tried_at);                                                                                  \
        KJ_TRY(kj_tried_at);                                                                                           \
    } while (0)

/* As "FILE:LINE"; null if memory ran out. */
const char *kj_place_text(kj_arena *arena, kj_place place);

/* Each is kj_expr_value for one kind of result. A count is an integer that is not negative; `what` names it. */
kjit_status kj_eval_count(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, const char *what, int64_t *out);
kjit_status kj_eval_list(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_value *out);
kjit_status kj_eval_dtype(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_dtype *out);

/* A count with each range at its top. */
kjit_status kj_eval_most(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, const char *what, int64_t *out);

/* These three also take each range at its top. */

/* The value of a formula, or `fallback` if it is absent. Its errors are blamed on its line. */
kjit_status kj_eval_formula(kj_arena *arena, kj_formula formula, const kj_scope *scope, double fallback, double *out);

/* The distinct values of an `option` or `tune` line, and the place among them of `word`, or if that is null, of the
 * line's default. */
kjit_status kj_eval_choice(kj_arena *arena, const kj_decl *decl, const kj_scope *scope, const char *word,
                           kj_value *values, size_t *chosen);

/* The same declaration, with an expression for each dim and stride in place of a list that is spread. */
kjit_status kj_spread(kj_arena *arena, const kj_decl *decl, const kj_scope *scope, kj_decl *out);

/* The dtype, shape, strides and size of the array that `decl` declares, which has been spread. */
kjit_status kj_eval_array(kj_arena *arena, const kj_decl *decl, const kj_scope *scope, kj_array *out);

/* The same array's size in a run, bound. */
kjit_status kj_bind_array_bytes(kj_arena *arena, const kj_decl *decl, kj_dtype dtype, const kj_scope *scope,
                                const kj_expr **out);

/* A test as errors quote it, with what is known of its names: "'BLOCK <= max_block' (max_block=256)". */
kjit_status kj_quote_test(kj_arena *arena, const kj_expr *test, const kj_scope *scope, const char **out);
