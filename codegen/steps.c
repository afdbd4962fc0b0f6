/* From `launch` and `zero` lines to a recipe's steps. */
#include "codegen/evaluate.h"
#include "codegen/expand.h"

enum { MAX_STEPS = 1024 };

static ptrdiff_t find_buffer(const kj_recipe *recipe, const char *name)
{
    for (size_t i = recipe->buffers.count; i-- > 0;)
        if (kj_same(recipe->buffers.items[i].name, name))
            return (ptrdiff_t)i;
    return -1;
}

kjit_status kj_add_buffer(kj_expansion *x, const kj_array *array)
{
    if (x->recipe->buffers.count == KJ_MAX_BUFFERS)
        return KJ_BAD_INPUT("a template may have at most %d arrays, its workspace included", KJ_MAX_BUFFERS);
    KJ_NEED(KJ_PUSH(x->arena, &x->recipe->buffers, (kj_buffer){array->name, array->role, array->dtype, array->bytes}));
    return KJIT_OK;
}

/* A count or a value may wait for the scalars. One that needn't is checked now. */
static kjit_status bind_count(kj_expansion *x, const kj_expr *expr, const kj_scope *scope, const char *what,
                              const kj_expr **out)
{
    int64_t count;
    KJ_TRY(kj_expr_bind(x->arena, expr, scope, out));
    return (*out)->slots ? KJIT_OK : kj_eval_count(x->arena, *out, NULL, what, &count);
}

static kjit_status bind_scalar(kj_expansion *x, const kj_launch_operand *operand, const kj_scope *scope,
                               kj_launch_arg *out)
{
    kj_value value;
    int64_t element;
    KJ_TRY(kj_eval_dtype(x->arena, operand->dtype, scope, &out->dtype));
    KJ_TRY(kj_expr_bind(x->arena, operand->value, scope, &out->value));
    if (out->value->slots)
        return KJIT_OK;
    KJ_TRY(kj_expr_eval(x->arena, out->value, NULL, &value));
    return kj_value_store(value, out->dtype, &element);
}

static kjit_status push_arg(kj_expansion *x, kj_launch_arg arg, kj_step *step)
{
    if (step->args.count == KJ_MAX_LAUNCH_ARGS)
        return KJ_BAD_INPUT("a launch may have at most %d arguments", KJ_MAX_LAUNCH_ARGS);
    KJ_NEED(arg.value && KJ_PUSH(x->arena, &step->args, arg));
    return KJIT_OK;
}

static kjit_status add_fused_args(kj_expansion *x, const char *key, kj_step *step)
{
    const kj_problem *problem = x->problem;
    for (size_t i = 0; i < problem->arguments.count; i++) {
        const char *owner = problem->arguments.items[i].fused_by;
        if (owner && kj_same(owner, key))
            KJ_TRY(push_arg(x, (kj_launch_arg){.buffer = i, .value = kj_expr_constant(x->arena, kj_int(0))}, step));
    }
    for (size_t i = 0; i < problem->scalars.count; i++) {
        const kj_scalar *scalar = &problem->scalars.items[i];
        const kj_scope *slot = NULL;
        if (!scalar->fused_by || !kj_same(scalar->fused_by, key))
            continue;
        KJ_TRY(kj_scope_slot(x->arena, &slot, scalar->name, i));
        KJ_TRY(
            push_arg(x, (kj_launch_arg){.kind = KJ_ARG_SCALAR, .dtype = scalar->dtype, .value = slot->meaning}, step));
    }
    return KJIT_OK;
}

static kjit_status add_arg(kj_expansion *x, const kj_launch_operand *operand, const kj_scope *scope, kj_step *step)
{
    kj_launch_arg arg = {.kind = operand->kind};
    if (operand->fused)
        return add_fused_args(x, operand->fused, step);
    if (arg.kind == KJ_ARG_SCALAR)
        KJ_TRY(bind_scalar(x, operand, scope, &arg));
    else
        KJ_TRY(bind_count(x, operand->value, scope, operand->buffer ? "an offset" : "local(...)", &arg.value));
    if (operand->buffer)
        arg.buffer = (size_t)find_buffer(x->recipe, operand->buffer);
    return push_arg(x, arg, step);
}

static kjit_status fill_launch(kj_expansion *x, const kj_launch *launch, const kj_scope *scope, kj_step *step)
{
    const kj_expr *one;
    KJ_NEED(one = kj_expr_constant(x->arena, kj_int(1)));
    for (size_t axis = 0; axis < 3; axis++) {
        const kj_expr *grid = axis < launch->grid.count ? launch->grid.items[axis] : one;
        const kj_expr *block = axis < launch->block.count ? launch->block.items[axis] : one;
        KJ_TRY(bind_count(x, grid, scope, "grid(...)", &step->grid[axis]));
        KJ_TRY(kj_eval_count(x->arena, block, scope, "block(...)", &step->block[axis]));
        if (!step->block[axis])
            return KJ_BAD_INPUT("block(...) must be at least 1");
    }
    if (launch->shared.count)
        KJ_TRY(kj_eval_count(x->arena, launch->shared.items[0], scope, "shared(...)", &step->shared_bytes));
    KJ_EACH (operand, launch->operands)
        KJ_TRY(add_arg(x, operand, scope, step));
    return KJIT_OK;
}

static kjit_status fill_zero(kj_expansion *x, const char *name, kj_step *step)
{
    step->buffer = (size_t)find_buffer(x->recipe, name);
    if (x->recipe->buffers.items[step->buffer].role == KJ_IN)
        return KJ_BAD_INPUT("'%s' is an input, so it can't be zeroed", name);
    return KJIT_OK;
}

kjit_status kj_add_step(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    kj_step step = {.kind = node->launch ? KJ_STEP_LAUNCH : KJ_STEP_ZERO, .kernel = node->launch ? node->text : NULL};
    if (x->recipe->steps.count == MAX_STEPS)
        return KJ_BAD_INPUT("a config may have at most %d steps", MAX_STEPS);
    KJ_NEED(step.where = kj_place_text(x->arena, node->place));
    KJ_TRY(node->launch ? fill_launch(x, node->launch, scope, &step) : fill_zero(x, node->text, &step));
    KJ_NEED(KJ_PUSH(x->arena, &x->recipe->steps, step));
    return KJIT_OK;
}
