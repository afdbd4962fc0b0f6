/* From `workspace`, `temporary`, `read`, `check` and `repeat` lines to a recipe's buffers, locals and steps. */
#include "codegen/evaluate.h"
#include "codegen/expand.h"

/* Locals of one name share a slot, since no two are in scope at once. */
static kjit_status define_local(kj_expansion *x, const char *name, const kj_scope **scope, size_t *slot)
{
    kj_recipe *recipe = x->recipe;
    ptrdiff_t found = kj_find_name(recipe->locals, name);
    *slot = recipe->variables.count + (found < 0 ? recipe->locals.count : (size_t)found);
    if (*slot == KJ_MAX_VARIABLES)
        return KJ_BAD_INPUT("a template may have at most %d scalars, with the names that it reads or counts in",
                            KJ_MAX_VARIABLES);
    if (found < 0)
        KJ_NEED(KJ_PUSH(x->arena, &recipe->locals, name));
    uint64_t bit = (uint64_t)1 << *slot;
    x->preparing_slots = x->is_preparing ? x->preparing_slots | bit : x->preparing_slots & ~bit;
    return kj_scope_slot(x->arena, scope, name, *slot);
}

static kjit_status check_preparing(const kj_expansion *x, const char *what)
{
    return x->is_preparing ? KJIT_OK : KJ_BAD_INPUT("%s must stand inside 'prepare'", what);
}

/* ---- Memory ---- */

static kjit_status add_late_buffer(kj_expansion *x, const kj_node *node, const kj_array *array, const kj_expr *bytes)
{
    const char *what = array->role == KJ_TEMPORARY ? "a temporary" : "a workspace whose size is read";
    KJ_TRY(check_preparing(x, what));
    if (x->repeat_depth)
        return KJ_BAD_INPUT("%s can't be declared inside 'repeat'", what);
    kj_step step;
    KJ_TRY(kj_start_step(x, KJ_STEP_ALLOCATE, node->place, &step));
    step.buffer = x->recipe->buffers.count;
    step.bytes = bytes;
    KJ_TRY(kj_add_buffer(x, array));
    x->recipe->buffers.items[step.buffer].is_late = true;
    return kj_push_step(x, step);
}

static kjit_status eval_role(kj_expansion *x, const kj_decl *decl, const kj_scope *scope, kj_role *out)
{
    kj_value is_kept = kj_int(decl->role != KJ_TEMPORARY);
    if (decl->kept_if)
        KJ_TRY(kj_expr_value(x->arena, decl->kept_if, scope, &is_kept));
    *out = !kj_value_truth(is_kept) ? KJ_TEMPORARY : x->is_preparing ? KJ_PREPARED : KJ_WORKSPACE;
    return KJIT_OK;
}

static kjit_status at_most(kj_expansion *x, const kj_expr **expr)
{
    KJ_TRY(kj_expr_call(x->arena, "most", *expr, expr));
    return kj_expr_bind(x->arena, *expr, NULL, expr);
}

kjit_status kj_add_workspace(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    kj_array array = {.name = node->array->name};
    kj_decl decl;
    kj_role role;
    const kj_expr *bytes;
    KJ_TRY(kj_spread(x->arena, node->array, scope, &decl));
    KJ_TRY(eval_role(x, &decl, scope, &role));
    KJ_TRY(kj_eval_dtype(x->arena, decl.dtype, scope, &array.dtype));
    KJ_TRY(kj_bind_array_bytes(x->arena, &decl, array.dtype, scope, &bytes));

    bool is_late = role == KJ_TEMPORARY || bytes->slots >> x->recipe->variables.count;
    if (!is_late)
        KJ_TRY(kj_eval_array(x->arena, &decl, scope, &array));
    else if (!(bytes->slots >> x->recipe->variables.count))
        KJ_TRY(at_most(x, &bytes));
    array.role = role;
    return is_late && kj_takes_steps(x) ? add_late_buffer(x, node, &array, bytes) : kj_add_buffer(x, &array);
}

/* ---- Steps ---- */

kjit_status kj_add_read(kj_expansion *x, const kj_node *node, const kj_scope **scope)
{
    kj_step step;
    KJ_TRY(check_preparing(x, "'read'"));
    KJ_TRY(kj_start_step(x, KJ_STEP_READ, node->place, &step));
    step.buffer = (size_t)kj_find_buffer(x->recipe, node->value->buffer);
    if (kj_dtype_is_float(x->arrays[step.buffer].dtype))
        return KJ_BAD_INPUT("only integers can be read, and '%s' is of %s", node->value->buffer,
                            kj_dtype_name(x->arrays[step.buffer].dtype));
    KJ_TRY(kj_bind_count(x, node->value->value, *scope, "an index", &step.value));
    KJ_TRY(define_local(x, node->text, scope, &step.slot));
    return kj_takes_steps(x) ? kj_push_step(x, step) : KJIT_OK;
}

/* The fault lies in the caller's data, so a built-in op's line would only distract. */
kjit_status kj_add_check(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    kj_step step;
    KJ_TRY(check_preparing(x, "'check'"));
    KJ_TRY(kj_start_step(x, KJ_STEP_CHECK, node->place, &step));
    step.where = x->problem->op->is_builtin ? x->problem->op->name : step.where;
    step.message = node->text;
    KJ_TRY(kj_expr_bind(x->arena, node->expr, scope, &step.value));
    KJ_EACH (gap, node->value->members)
        KJ_TRY(kj_add_arg(x, gap, scope, &step));
    return kj_takes_steps(x) ? kj_push_step(x, step) : KJIT_OK;
}

static kjit_status open_repeat(kj_expansion *x, const kj_node *node, const kj_scope **scope)
{
    kj_step step;
    KJ_TRY(kj_start_step(x, KJ_STEP_REPEAT, node->place, &step));
    KJ_TRY(define_local(x, node->text, scope, &step.slot));
    KJ_TRY(kj_expr_bind(x->arena, node->expr, *scope, &step.value));
    if (step.value->kind == KJ_EXPR_CONSTANT && kj_value_truth(step.value->value))
        return KJ_BAD_INPUT("this 'repeat' would never end");
    return kj_takes_steps(x) ? kj_push_step(x, step) : KJIT_OK;
}

kjit_status kj_expand_repeat(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    size_t head = x->recipe->steps.count;
    KJ_TRY_AT(node->place, open_repeat(x, node, &scope));
    x->repeat_depth++;
    KJ_TRY(kj_expand(x, node->body, scope));
    x->repeat_depth--;
    if (kj_takes_steps(x))
        x->recipe->steps.items[head].body_count = x->recipe->steps.count - head - 1;
    return KJIT_OK;
}
