/* From `launch`, `zero` and `symbol` lines to a recipe's steps. */
#include "base/scan.h"
#include "base/words.h"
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

static kjit_status eval_counts(kj_expansion *x, kj_exprs exprs, const kj_scope *scope, const char *what, int64_t *out)
{
    for (size_t i = 0; i < exprs.count; i++)
        KJ_TRY(kj_eval_count(x->arena, exprs.items[i], scope, what, &out[i]));
    return KJIT_OK;
}

static kjit_status eval_buffer_name(kj_expansion *x, const kj_expr *expr, const kj_scope *scope, size_t *out)
{
    kj_value name;
    KJ_TRY(kj_expr_value(x->arena, expr, scope, &name));
    if (name.kind != KJ_STRING)
        return KJ_BAD_INPUT("tensor_map(...) takes an array or the name of one, not %s", kj_value_kind_name(name));
    ptrdiff_t found = find_buffer(x->recipe, name.string);
    *out = (size_t)found;
    if (found >= 0)
        return KJIT_OK;

    kj_names arrays = {0};
    KJ_EACH (buffer, x->recipe->buffers)
        KJ_NEED(KJ_PUSH(x->arena, &arrays, buffer->name));
    return KJ_UNKNOWN("array", name.string, arrays);
}

/* Gives each count at the top of the ranges, and if it depends on them, its expression too. */
static kjit_status eval_varying(kj_expansion *x, kj_exprs exprs, const kj_scope *scope, const char *what, int64_t *tops,
                                const kj_expr **varying)
{
    for (size_t i = 0; i < exprs.count; i++) {
        const kj_expr *bound;
        KJ_TRY(kj_expr_bind(x->arena, exprs.items[i], scope, &bound));
        KJ_TRY(kj_eval_most(x->arena, bound, NULL, what, &tops[i]));
        varying[i] = bound->slots ? bound : NULL;
    }
    return KJIT_OK;
}

static kjit_status eval_tensor_map(kj_expansion *x, const kj_launch_operand *operand, const kj_scope *scope,
                                   kj_launch_arg *out)
{
    kj_tensor_map map = {.shape.rank = operand->dims.count};
    KJ_TRY(eval_varying(x, operand->dims, scope, "dims(...)", map.shape.dims, map.varying_dims));
    for (size_t i = 1; !operand->strides.count && i < map.shape.rank; i++)
        if (map.varying_dims[i])
            return KJ_BAD_INPUT("a tensor whose inner dims depend on a range needs strides(...)");
    kj_shape_dense_strides(&map.shape, map.strides);
    KJ_TRY(eval_varying(x, operand->strides, scope, "strides(...)", map.strides, map.varying_strides));
    KJ_TRY(eval_counts(x, operand->box, scope, "box(...)", map.box));
    KJ_TRY(eval_counts(x, operand->swizzle, scope, "swizzle(...)", &map.swizzle_bytes));
    KJ_NEED(out->map = kj_copy(x->arena, &map, sizeof map));
    return operand->buffer_name ? eval_buffer_name(x, operand->buffer_name, scope, &out->buffer) : KJIT_OK;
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
        KJ_TRY(bind_count(x, operand->value, scope, kj_arg_has_buffer(&arg) ? "an offset" : "local(...)", &arg.value));
    if (operand->buffer)
        arg.buffer = (size_t)find_buffer(x->recipe, operand->buffer);
    if (arg.kind == KJ_ARG_TENSOR_MAP)
        KJ_TRY(eval_tensor_map(x, operand, scope, &arg));
    return push_arg(x, arg, step);
}

/* An axis that is left out has a size of 1. */
static kjit_status eval_sizes(kj_expansion *x, kj_exprs exprs, const kj_scope *scope, const char *what, int64_t out[3])
{
    out[0] = out[1] = out[2] = 1;
    KJ_TRY(eval_counts(x, exprs, scope, what, out));
    return out[0] && out[1] && out[2] ? KJIT_OK : KJ_BAD_INPUT("%s must be at least 1", what);
}

static kjit_status fill_launch(kj_expansion *x, const kj_launch *launch, const kj_scope *scope, kj_step *step)
{
    const kj_expr *one;
    KJ_NEED(one = kj_expr_constant(x->arena, kj_int(1)));
    for (size_t axis = 0; axis < 3; axis++) {
        const kj_expr *grid = axis < launch->grid.count ? launch->grid.items[axis] : one;
        KJ_TRY(bind_count(x, grid, scope, "grid(...)", &step->grid[axis]));
    }
    int64_t cluster[3];
    KJ_TRY(eval_sizes(x, launch->block, scope, "block(...)", step->block));
    KJ_TRY(eval_sizes(x, launch->cluster, scope, "cluster(...)", cluster));
    if (cluster[0] > 1 || cluster[1] > 1 || cluster[2] > 1)
        memcpy(step->cluster, cluster, sizeof cluster);
    KJ_TRY(eval_counts(x, launch->shared, scope, "shared(...)", &step->shared_bytes));
    KJ_EACH (operand, launch->operands)
        KJ_TRY(add_arg(x, operand, scope, step));
    return KJIT_OK;
}

/* Makes a step cover as much of an array as a run has. */
static void cover_array(kj_expansion *x, const char *name, kj_step *step)
{
    step->buffer = (size_t)find_buffer(x->recipe, name);
    if (step->buffer < x->problem->arguments.count && x->problem->arguments.items[step->buffer].bytes->slots)
        step->bytes = x->problem->arguments.items[step->buffer].bytes;
}

static kjit_status eval_source_name(kj_expansion *x, const kj_expr *expr, const kj_scope *scope, const char **out)
{
    kj_value name;
    kj_text text = {.arena = x->arena};
    KJ_TRY(kj_expr_value(x->arena, expr, scope, &name));
    if (name.kind != KJ_STRING || !*kj_skip_space(name.string))
        return KJ_BAD_INPUT("expected a name, or a string that holds one");
    kj_macros_substitute(&text, x->macros, name.string);
    KJ_NEED(*out = kj_text_string(&text));
    return KJIT_OK;
}

static kjit_status fill_step(kj_expansion *x, const kj_node *node, const kj_scope *scope, kj_step *step)
{
    if (node->expr)
        KJ_TRY(eval_source_name(x, node->expr, scope, &step->kernel));
    if (node->kind == KJ_NODE_LAUNCH)
        return fill_launch(x, node->launch, scope, step);

    step->kind = node->kind == KJ_NODE_ZERO ? KJ_STEP_ZERO : KJ_STEP_SYMBOL;
    cover_array(x, node->text, step);
    if (step->kind == KJ_STEP_ZERO && x->recipe->buffers.items[step->buffer].role == KJ_IN)
        return KJ_BAD_INPUT("'%s' is an input, so it can't be zeroed", node->text);
    if (step->kind == KJ_STEP_SYMBOL && x->recipe->language != KJ_CUDA)
        return KJ_BAD_INPUT("only CUDA has symbols: pass '%s' to the kernel, as a __constant pointer", node->text);
    return KJIT_OK;
}

static kjit_status check_preparable(const kj_expansion *x, size_t index)
{
    const kj_buffer *buffer = &x->recipe->buffers.items[index];
    if (buffer->role == KJ_PREPARED || (buffer->role == KJ_IN && x->problem->arguments.items[index].is_constant))
        return KJIT_OK;
    if (buffer->role == KJ_IN)
        return KJ_BAD_INPUT("a step that prepares reads '%s', so the spec needs constant=%s", buffer->name,
                            buffer->name);
    return KJ_BAD_INPUT("a step that prepares can't use '%s', which belongs to a run", buffer->name);
}

static kjit_status check_preparation(const kj_expansion *x, const kj_step *step)
{
    if (step->kind != KJ_STEP_LAUNCH)
        return check_preparable(x, step->buffer);
    uint64_t slots = step->grid[0]->slots | step->grid[1]->slots | step->grid[2]->slots;
    KJ_EACH (arg, step->args) {
        slots |= arg->value->slots;
        if (kj_arg_has_buffer(arg))
            KJ_TRY(check_preparable(x, arg->buffer));
    }
    return slots ? KJ_BAD_INPUT("a step that prepares can't use '%s', which is given only at run time",
                                x->recipe->variables.items[__builtin_ctzll(slots)].name)
                 : KJIT_OK;
}

kjit_status kj_add_step(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    kj_step step = {.kind = KJ_STEP_LAUNCH};
    if (x->recipe->steps.count == MAX_STEPS)
        return KJ_BAD_INPUT("a config may have at most %d steps", MAX_STEPS);
    KJ_NEED(step.where = kj_place_text(x->arena, node->place));
    KJ_TRY(fill_step(x, node, scope, &step));
    if ((step.is_preparation = x->is_preparing))
        KJ_TRY(check_preparation(x, &step));
    KJ_NEED(KJ_PUSH(x->arena, &x->recipe->steps, step));
    return KJIT_OK;
}
