/* Binding: giving names their meanings, unrolling comprehensions, and working out what is then constant. */
#include "base/expr/tree.h"

typedef struct binder {
    kj_arena *arena;
    size_t work, depth;
} binder;

typedef KJ_LIST(const kj_expr *) node_list;

static kjit_status bind(binder *b, const kj_expr *expr, const kj_scope *scope, const kj_expr **out);

static kjit_status bind_name(binder *b, const char *name, const kj_scope *scope, const kj_expr **out)
{
    const kj_scope *found = kj_scope_find(scope, name);
    if (found)
        return bind(b, found->meaning, found->outer, out);

    kj_dtype dtype;
    if (kj_dtype_find(name, &dtype)) {
        KJ_NEED(*out = kj_expr_constant(b->arena, kj_string(kj_dtype_name(dtype))));
        return KJIT_OK;
    }
    kj_names known = {0};
    for (; scope; scope = scope->outer)
        KJ_NEED(KJ_PUSH(b->arena, &known, scope->name));
    return KJ_UNKNOWN("name", name, known);
}

/* Gives the value of `node` if its arguments are constant and it has one, and otherwise the node. */
static kjit_status fold(binder *b, kj_expr node, const kj_expr **out)
{
    bool is_constant = true;
    for (size_t i = 0; i < node.arg_count; i++)
        is_constant &= node.args[i]->kind == KJ_EXPR_CONSTANT;

    kj_value value;
    kjit_status status = is_constant ? kj_expr_eval_counting(b->arena, &node, NULL, &b->work, &value) : KJIT_OK;
    if (status == KJIT_ERROR_MEMORY || b->work > KJ_MAX_EXPR_WORK)
        return status;
    if (is_constant && status == KJIT_OK)
        node = (kj_expr){.kind = KJ_EXPR_CONSTANT, .value = value};
    return kj_expr_make(b->arena, node, out);
}

static kjit_status bind_value(binder *b, const kj_expr *expr, const kj_scope *scope, kj_value *out)
{
    KJ_TRY(bind(b, expr, scope, &expr));
    return kj_expr_eval_counting(b->arena, expr, NULL, &b->work, out);
}

static kjit_status bind_comprehension(binder *b, const kj_expr *expr, const kj_scope *scope, const kj_expr **out)
{
    kj_value list;
    KJ_TRY(bind_value(b, expr->args[1], scope, &list));
    if (list.kind != KJ_VALUES)
        return KJ_BAD_INPUT("'for %s in' needs a list, not %s", expr->name, kj_value_kind_name(list));

    node_list items = {0};
    for (size_t i = 0; i < list.list.count; i++) {
        const kj_scope *inner = scope;
        const kj_expr *item;
        kj_value is_wanted;
        KJ_TRY(kj_scope_constant(b->arena, &inner, expr->name, list.list.items[i]));
        KJ_TRY(bind_value(b, expr->args[2], inner, &is_wanted));
        if (!kj_value_truth(is_wanted))
            continue;
        KJ_TRY(bind(b, expr->args[0], inner, &item));
        KJ_NEED(KJ_PUSH(b->arena, &items, item));
    }
    return fold(b, (kj_expr){.kind = KJ_EXPR_LIST, .args = items.items, .arg_count = items.count}, out);
}

/* What `and`, `or` or `if` comes to, once its first argument is the constant `test`. */
static const kj_expr *branch_taken(const kj_expr *expr, const kj_expr *test)
{
    bool is_true = kj_value_truth(test->value);
    if (expr->kind == KJ_EXPR_IF)
        return expr->args[is_true ? 1 : 2];
    return is_true == (expr->kind == KJ_EXPR_AND) ? expr->args[1] : test;
}

static kjit_status bind_args(binder *b, const kj_expr *expr, const kj_scope *scope, const kj_expr **out)
{
    bool branches = expr->kind == KJ_EXPR_AND || expr->kind == KJ_EXPR_OR || expr->kind == KJ_EXPR_IF;
    const kj_expr **args;
    KJ_NEED(args = KJ_NEW(b->arena, const kj_expr *, expr->arg_count));
    for (size_t i = 0; i < expr->arg_count; i++) {
        KJ_TRY(bind(b, expr->args[i], scope, &args[i]));
        if (branches && args[0]->kind == KJ_EXPR_CONSTANT)
            return bind(b, branch_taken(expr, args[0]), scope, out);
    }
    kj_expr node = *expr;
    node.args = args;
    return fold(b, node, out);
}

static kjit_status bind(binder *b, const kj_expr *expr, const kj_scope *scope, const kj_expr **out)
{
    KJ_TRY(kj_expr_count_work(&b->work, 1));
    if (++b->depth > 2 * (size_t)KJ_MAX_EXPR_DEPTH)
        return KJ_BAD_INPUT("an expression and the names in it nest more than %d deep", 2 * KJ_MAX_EXPR_DEPTH);

    if (expr->kind == KJ_EXPR_CONSTANT || expr->kind == KJ_EXPR_SLOT)
        *out = expr;
    else if (expr->kind == KJ_EXPR_NAME)
        KJ_TRY(bind_name(b, expr->name, scope, out));
    else if (expr->kind == KJ_EXPR_COMPREHENSION)
        KJ_TRY(bind_comprehension(b, expr, scope, out));
    else
        KJ_TRY(bind_args(b, expr, scope, out));
    b->depth--;
    return KJIT_OK;
}

kjit_status kj_expr_bind(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, const kj_expr **out)
{
    return bind(&(binder){.arena = arena}, expr, scope, out);
}

kjit_status kj_expr_value(kj_arena *arena, const kj_expr *expr, const kj_scope *scope, kj_value *out)
{
    return bind_value(&(binder){.arena = arena}, expr, scope, out);
}
