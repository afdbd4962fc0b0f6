/* From `launch`, `zero` and `symbol` lines to a recipe's steps. */
#include "base/scan.h"
#include "base/words.h"
#include "codegen/evaluate.h"
#include "codegen/expand.h"

enum { MAX_STEPS = 1024 };

ptrdiff_t kj_find_buffer(const kj_recipe *recipe, const char *name)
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
    x->arrays[x->recipe->buffers.count] = *array;
    KJ_NEED(KJ_PUSH(x->arena, &x->recipe->buffers, (kj_buffer){array->name, array->role, array->dtype, array->bytes}));
    return KJIT_OK;
}

void kj_cover_array(kj_expansion *x, const char *name, kj_step *step)
{
    step->buffer = (size_t)kj_find_buffer(x->recipe, name);
    if (step->buffer < x->problem->arguments.count && x->problem->arguments.items[step->buffer].bytes->slots)
        step->bytes = x->problem->arguments.items[step->buffer].bytes;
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

kjit_status kj_push_step(kj_expansion *x, kj_step step)
{
    if (x->recipe->steps.count == MAX_STEPS)
        return KJ_BAD_INPUT("a config may have at most %d steps", MAX_STEPS);
    if (step.is_preparation)
        KJ_TRY(check_preparation(x, &step));
    KJ_NEED(KJ_PUSH(x->arena, &x->recipe->steps, step));
    return KJIT_OK;
}

/* An axis that is left out has a size of 1. */
static kjit_status eval_sizes(kj_expansion *x, kj_exprs exprs, const kj_scope *scope, const char *what, int64_t out[3])
{
    out[0] = out[1] = out[2] = 1;
    KJ_TRY(kj_eval_counts(x, exprs, scope, what, out));
    return out[0] && out[1] && out[2] ? KJIT_OK : KJ_BAD_INPUT("%s must be at least 1", what);
}

static kjit_status fill_launch(kj_expansion *x, const kj_launch *launch, const kj_scope *scope, kj_step *step)
{
    const kj_expr *one;
    KJ_NEED(one = kj_expr_constant(x->arena, kj_int(1)));
    for (size_t axis = 0; axis < 3; axis++) {
        const kj_expr *grid = axis < launch->grid.count ? launch->grid.items[axis] : one;
        KJ_TRY(kj_bind_count(x, grid, scope, "grid(...)", &step->grid[axis]));
    }
    int64_t cluster[3];
    KJ_TRY(eval_sizes(x, launch->block, scope, "block(...)", step->block));
    KJ_TRY(eval_sizes(x, launch->cluster, scope, "cluster(...)", cluster));
    if (cluster[0] > 1 || cluster[1] > 1 || cluster[2] > 1)
        memcpy(step->cluster, cluster, sizeof cluster);
    KJ_TRY(kj_eval_counts(x, launch->shared, scope, "shared(...)", &step->shared_bytes));
    KJ_EACH (operand, launch->operands)
        KJ_TRY(kj_add_arg(x, operand, scope, step));
    return KJIT_OK;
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

const char kj_store_kernel[] = "template <int kj_n> struct kj_bytes { char kj_all[kj_n]; };\n"
                               "template <int kj_n> __global__ void kj_store(kj_bytes<kj_n> kj_value, kj_bytes<kj_n> "
                               "*kj_to) { *kj_to = kj_value; }\n";

/* A run can't upload, and a kernel can't write constant memory. So a launch leaves the value in a workspace, from which
 * `symbol` copies it like any array. A value that never changes is left there once. */
static kjit_status stage_value(kj_expansion *x, const kj_launch_operand *value, const kj_scope *scope, kj_step *symbol)
{
    kj_step store = {.kind = KJ_STEP_LAUNCH, .where = symbol->where, .is_preparation = symbol->is_preparation};
    KJ_TRY(fill_launch(x, &(kj_launch){0}, scope, &store));
    KJ_TRY(kj_add_arg(x, value, scope, &store));
    bool is_fixed = true;
    KJ_EACH (arg, store.args)
        is_fixed &= !kj_arg_has_buffer(arg) && !arg->value->slots;
    store.is_preparation |= is_fixed;

    kj_array staged = {
        .role = store.is_preparation ? KJ_PREPARED : KJ_WORKSPACE, .dtype = KJ_U8, .bytes = store.args.items[0].bytes};
    kj_launch_operand to = {.kind = KJ_ARG_BUFFER};
    KJ_NEED(to.buffer = staged.name = kj_format(x->arena, "%s's value", symbol->kernel));
    KJ_NEED(to.value = kj_expr_constant(x->arena, kj_int(0)));
    KJ_NEED(store.kernel = kj_format(x->arena, "kj_store<%zu>", staged.bytes));
    KJ_TRY(kj_add_buffer(x, &staged));
    KJ_TRY(kj_add_arg(x, &to, scope, &store));
    kj_cover_array(x, staged.name, symbol);
    x->uses_store_kernel = symbol->is_value = true;
    return kj_push_step(x, store);
}

static kjit_status fill_symbol(kj_expansion *x, const kj_node *node, const kj_scope *scope, kj_step *step)
{
    step->kind = KJ_STEP_SYMBOL;
    if (x->recipe->language != KJ_CUDA)
        return KJ_BAD_INPUT("only CUDA has symbols: an array for __constant memory is a launch's argument");
    if (node->value)
        return stage_value(x, node->value, scope, step);
    kj_cover_array(x, node->text, step);
    return KJIT_OK;
}

static kjit_status fill_step(kj_expansion *x, const kj_node *node, const kj_scope *scope, kj_step *step)
{
    if (node->kind != KJ_NODE_ZERO) {
        KJ_TRY(eval_source_name(x, node->expr, scope, &step->kernel));
        return node->launch ? fill_launch(x, node->launch, scope, step) : fill_symbol(x, node, scope, step);
    }
    step->kind = KJ_STEP_ZERO;
    kj_cover_array(x, node->text, step);
    return x->arrays[step->buffer].role == KJ_IN ? KJ_BAD_INPUT("'%s' is an input, so it can't be zeroed", node->text)
                                                 : KJIT_OK;
}

kjit_status kj_add_step(kj_expansion *x, const kj_node *node, const kj_scope *scope)
{
    kj_step step = {.kind = KJ_STEP_LAUNCH, .is_preparation = x->is_preparing};
    KJ_NEED(step.where = kj_place_text(x->arena, node->place));
    KJ_TRY(fill_step(x, node, scope, &step));
    return kj_push_step(x, step);
}
