/* Nodes, scopes, and the names that a tree uses. */
#include "base/expr/tree.h"

kjit_status kj_expr_make(kj_arena *arena, kj_expr node, const kj_expr **out)
{
    node.depth = node.size = 1;
    node.slots = node.kind == KJ_EXPR_SLOT ? (uint64_t)1 << node.slot : 0;
    for (size_t i = 0; i < node.arg_count; i++) {
        node.depth = node.args[i]->depth < node.depth ? node.depth : node.args[i]->depth + 1;
        node.size += node.args[i]->size;
        node.slots |= node.args[i]->slots;
    }
    if (node.depth > KJ_MAX_EXPR_DEPTH)
        return KJ_BAD_INPUT("an expression nests more than %d deep", KJ_MAX_EXPR_DEPTH);
    if (node.size > KJ_MAX_EXPR_WORK)
        return KJ_BAD_INPUT("an expression has more than %d parts", KJ_MAX_EXPR_WORK);

    if (node.arg_count)
        KJ_NEED(node.args = kj_copy(arena, node.args, node.arg_count * sizeof(const kj_expr *)));
    KJ_NEED(*out = kj_copy(arena, &node, sizeof node));
    return KJIT_OK;
}

const kj_expr *kj_expr_constant(kj_arena *arena, kj_value value)
{
    const kj_expr *node = NULL;
    kj_expr_make(arena, (kj_expr){.kind = KJ_EXPR_CONSTANT, .value = value}, &node);
    return node;
}

kjit_status kj_scope_define(kj_arena *arena, const kj_scope **scope, const char *name, const kj_expr *meaning)
{
    kj_scope *inner;
    KJ_NEED(inner = KJ_NEW(arena, kj_scope, 1));
    *inner = (kj_scope){name, meaning, *scope};
    *scope = inner;
    return KJIT_OK;
}

kjit_status kj_scope_constant(kj_arena *arena, const kj_scope **scope, const char *name, kj_value value)
{
    const kj_expr *meaning;
    KJ_NEED(meaning = kj_expr_constant(arena, value));
    return kj_scope_define(arena, scope, name, meaning);
}

kjit_status kj_scope_slot(kj_arena *arena, const kj_scope **scope, const char *name, size_t slot)
{
    const kj_expr *meaning;
    KJ_TRY(kj_expr_make(arena, (kj_expr){.kind = KJ_EXPR_SLOT, .name = name, .slot = slot}, &meaning));
    return kj_scope_define(arena, scope, name, meaning);
}

kjit_status kj_scope_range(kj_arena *arena, const kj_scope **scope, const char *name, size_t slot, int64_t least,
                           int64_t most)
{
    kj_value probes[] = {kj_int(least), kj_int(least + (least < most)), kj_int(most)};
    kj_expr range = {.kind = KJ_EXPR_SLOT, .name = name, .slot = slot};
    const kj_expr *meaning;
    range.value = kj_list(kj_copy(arena, probes, sizeof probes), KJ_COUNT(probes));
    KJ_NEED(range.value.list.items);
    KJ_TRY(kj_expr_make(arena, range, &meaning));
    return kj_scope_define(arena, scope, name, meaning);
}

kjit_status kj_expr_call(kj_arena *arena, const char *function, const kj_expr *argument, const kj_expr **out)
{
    kj_expr call = {
        .kind = KJ_EXPR_APPLY, .function = kj_function_find(function, 0), .args = &argument, .arg_count = 1};
    return kj_expr_make(arena, call, out);
}

const kj_scope *kj_scope_find(const kj_scope *scope, const char *name)
{
    while (scope && !kj_same(scope->name, name))
        scope = scope->outer;
    return scope;
}

/* `locals` are the variables of the comprehensions around `expr`. */
static kjit_status collect_names(kj_arena *arena, const kj_expr *expr, const kj_scope *locals, kj_names *names)
{
    if (expr->kind == KJ_EXPR_NAME || expr->kind == KJ_EXPR_SLOT) {
        kj_dtype dtype;
        bool is_free = !kj_scope_find(locals, expr->name) && !kj_dtype_find(expr->name, &dtype);
        if (is_free && kj_find_name(*names, expr->name) < 0)
            KJ_NEED(KJ_PUSH(arena, names, expr->name));
    }
    kj_scope inner = {expr->name, NULL, locals};
    for (size_t i = 0; i < expr->arg_count; i++) {
        bool sees_variable = expr->kind == KJ_EXPR_COMPREHENSION && i != 1;
        KJ_TRY(collect_names(arena, expr->args[i], sees_variable ? &inner : locals, names));
    }
    return KJIT_OK;
}

kjit_status kj_expr_names(kj_arena *arena, const kj_expr *expr, kj_names *names)
{
    return collect_names(arena, expr, NULL, names);
}
