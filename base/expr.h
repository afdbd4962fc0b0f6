/* The expression language: a subset of Python's, described in docs/templates.md.
 *
 * Text is parsed to a tree. Binding replaces the tree's names by what a scope says they mean, and works out all that
 * is then constant. What remains depends only on slots, whose values are given at each evaluation: tuned parameters
 * in a constraint, scalars in a recipe. Trees are immutable, and may share nodes. */
#pragma once

#include "base/value.h"

enum {
    KJ_MAX_EXPR_DEPTH = 200,
    KJ_MAX_LIST_ITEMS = 65535,
    KJ_MAX_EXPR_WORK = 1000000, /* nodes visited and items made by one binding or evaluation */
};

typedef enum kj_expr_kind {
    KJ_EXPR_CONSTANT,      /* value */
    KJ_EXPR_NAME,          /* name */
    KJ_EXPR_SLOT,          /* name, slot; and for a range, value lists its least, the next, and its most */
    KJ_EXPR_APPLY,         /* function(args...): operators too */
    KJ_EXPR_AND,           /* args[0] and args[1] */
    KJ_EXPR_OR,            /* args[0] or args[1] */
    KJ_EXPR_IF,            /* args[1] if args[0] else args[2] */
    KJ_EXPR_LIST,          /* [args...] */
    KJ_EXPR_COMPREHENSION, /* [args[0] for name in args[1] if args[2]] */
} kj_expr_kind;

typedef struct kj_expr {
    kj_expr_kind kind;
    kj_value value;
    const char *name;
    size_t slot;
    const struct kj_function *function;
    const struct kj_expr *const *args;
    size_t arg_count;
    size_t depth, size; /* of the tree under this node */
    uint64_t slots;     /* a bit for each slot that the tree uses */
} kj_expr;

typedef KJ_LIST(const kj_expr *) kj_exprs;

/* What names mean, innermost first; null is the empty scope. A meaning is bound, when it is used, in the scope that
 * lies outside it. The names of dtypes mean themselves, as strings, in every scope. */
typedef struct kj_scope {
    const char *name;
    const kj_expr *meaning;
    const struct kj_scope *outer;
} kj_scope;

/* Each puts one more name in front of `*scope`. The name is not copied. A slot is below 64. */
kjit_status kj_scope_define(kj_arena *arena, const kj_scope **scope, const char *name, const kj_expr *meaning);
kjit_status kj_scope_constant(kj_arena *arena, const kj_scope **scope, const char *name, kj_value value);
kjit_status kj_scope_slot(kj_arena *arena, const kj_scope **scope, const char *name, size_t slot);

/* kj_scope_define, but it binds the meaning now if it can, so that names built on names are not worked out over again.
 */
kjit_status kj_scope_let(kj_arena *arena, const kj_scope **scope, const char *name, const kj_expr *meaning);

/* A slot for an integer from `least` to `most`. The functions most(e) and least(e) give `e` with every such slot at
 * that end. always(e) and divisor(e) give whether `e` holds, and its greatest common divisor, over both ends and the
 * value after the least; which is exact for a test that is monotonic or of divisibility, and for a sum of products.
 * The divisor of anything else is 1. */
kjit_status kj_scope_range(kj_arena *arena, const kj_scope **scope, const char *name, size_t slot, int64_t least,
                           int64_t most);

static inline bool kj_expr_is_range(const kj_expr *expr)
{
    return expr->kind == KJ_EXPR_SLOT && expr->value.kind == KJ_VALUES;
}

const kj_scope *kj_scope_find(const kj_scope *scope, const char *name);

/* Null if memory ran out. */
const kj_expr *kj_expr_constant(kj_arena *arena, kj_value value);

/* Applies the named function of one argument. */
kjit_status kj_expr_call(kj_arena *arena, const char *function, const kj_expr *argument, const kj_expr **out);

/* Parses the whole of `text`. */
kjit_status kj_expr_parse(kj_arena *arena, const char *text, const kj_expr **out);

/* Parses as much of `*cursor` as makes one expression, and moves the cursor to what follows it. */
kjit_status kj_expr_parse_prefix(kj_arena *arena, const char **cursor, const kj_expr **out);

/* Appends the names and slots that `expr` uses to `names`, unless they are there. Dtypes are left out. */
kjit_status kj_expr_names(kj_arena *arena, const kj_expr *expr, kj_names *names);

/* An unknown name is an error. Arithmetic that fails is left for evaluation, which may never reach it. */
kjit_status kj_expr_bind(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, const kj_expr **out);

/* Binds a list whose length depends on no slot, and gives its items; and makes a list of bound items. */
kjit_status kj_expr_items(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_exprs *out);
kjit_status kj_expr_list(kj_arena *arena, kj_exprs items, const kj_expr **out);

/* Evaluates a bound tree. `arena` holds any lists and strings made on the way; arithmetic allocates nothing. */
kjit_status kj_expr_eval(kj_arena *arena, const kj_expr *bound, const kj_value *slots, kj_value *out);

/* Binds and evaluates a tree that must not depend on a slot. */
kjit_status kj_expr_value(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_value *out);

/* The one spelling of a tree, which parses back to its equal. */
void kj_text_add_expr(kj_text *text, const kj_expr *expr);
