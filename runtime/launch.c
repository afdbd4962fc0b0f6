#include "runtime/launch.h"

#include <inttypes.h>

static const char axes[] = "xyz";

/* ---- Limits ---- */

static kjit_status check_block(const kj_device *device, const kj_step *step, const kj_kernel_limits *limits)
{
    int64_t threads = 1;
    for (size_t i = 0; i < 3; i++) {
        int64_t size = step->block[i], required = limits->required_block[i];
        if (size < 1 || size > device->max_block[i])
            return KJ_BAD_INPUT("the block's %c is %" PRId64 ", and this device allows 1 to %" PRId64, axes[i], size,
                                device->max_block[i]);
        if (required && size != required)
            return KJ_BAD_INPUT("the block's %c is %" PRId64 ", and kernel '%s' requires %" PRId64, axes[i], size,
                                step->kernel, required);
        threads *= size;
    }
    if (threads > limits->max_block)
        return KJ_BAD_INPUT("the block has %" PRId64 " threads, and kernel '%s' allows %" PRId64 " on this device",
                            threads, step->kernel, limits->max_block);
    return KJIT_OK;
}

static kjit_status check_grid(const kj_device *device, const kj_launch *launch)
{
    const kj_step *step = launch->step;
    for (size_t i = 0; i < 3; i++) {
        if (launch->grid[i] > (size_t)device->max_grid[i])
            return KJ_BAD_INPUT("the grid's %c is %zu blocks, and this device allows %" PRId64, axes[i],
                                launch->grid[i], device->max_grid[i]);
        if (step->cluster[i] && launch->grid[i] % (size_t)step->cluster[i])
            return KJ_BAD_INPUT("the grid's %c is %zu blocks, which is not a whole number of clusters of %" PRId64,
                                axes[i], launch->grid[i], step->cluster[i]);
    }
    return KJIT_OK;
}

static kjit_status check_shared(const kj_device *device, const kj_launch *launch)
{
    const kj_step *step = launch->step;
    if (step->shared_bytes < 0)
        return KJ_BAD_INPUT("the size of shared memory is negative (%" PRId64 ")", step->shared_bytes);

    double bytes = (double)launch->static_shared_bytes + (double)step->shared_bytes; /* a sum that can't overflow */
    for (size_t i = 0; i < step->args.count; i++)
        if (step->args.items[i].kind == KJ_ARG_LOCAL)
            bytes += (double)launch->operands[i].bytes;
    if (bytes > (double)device->facts.max_shared_bytes)
        return KJ_BAD_INPUT("kernel '%s' needs %.0f bytes of shared memory, and this device allows %" PRId64,
                            step->kernel, bytes, device->facts.max_shared_bytes);
    return KJIT_OK;
}

static kjit_status check_tensor_fits(const kj_tensor_map *map, const kj_buffer *buffer, size_t offset_bytes)
{
    if (!kj_shape_count(&map->shape))
        return KJIT_OK;
    size_t item_bytes = kj_dtype_bytes(buffer->dtype), offset = offset_bytes / item_bytes;
    size_t items = buffer->bytes / item_bytes;
    double end = (double)offset + 1; /* a sum that can't overflow */
    for (size_t i = 0; i < map->shape.rank; i++)
        end += (double)(map->shape.dims[i] - 1) * (double)map->strides[i];
    if (end > (double)items)
        return KJ_BAD_INPUT("the tensor takes %.0f elements, and '%s' has %zu", end, buffer->name, items);
    return KJIT_OK;
}

static kjit_status evaluate_optional(const kj_expr *expr, const kj_value *variables, int64_t *out)
{
    KJ_SCRATCH(scratch);
    kj_value value = kj_int(*out);
    if (expr)
        KJ_TRY(kj_expr_eval(&scratch, expr, variables, &value));
    *out = value.integer;
    return KJIT_OK;
}

static kjit_status bind_tensor(const kj_program *program, const kj_launch_arg *arg, const kj_value *variables,
                               const kj_operand *operand)
{
    kj_tensor_map *map = operand->map;
    for (size_t i = 0; i < map->shape.rank; i++) {
        KJ_TRY(evaluate_optional(map->varying_dims[i], variables, &map->shape.dims[i]));
        KJ_TRY(evaluate_optional(map->varying_strides[i], variables, &map->strides[i]));
    }
    size_t past_bytes = program->device->backend->address(operand->memory) % KJ_TENSOR_ALIGN_BYTES;
    if (past_bytes && kj_shape_count(&map->shape))
        return KJ_BAD_INPUT("a tensor must start at a multiple of %d bytes, and that of '%s' starts %zu past one",
                            KJ_TENSOR_ALIGN_BYTES, program->recipe->buffers.items[arg->buffer].name, past_bytes);
    return KJIT_OK;
}

/* ---- Evaluation ----
 * `variables` is null at load, which takes the constant expressions; each run takes the others. */

static bool is_due(const kj_expr *expr, const kj_value *variables)
{
    return kj_is_constant(expr) == !variables;
}

static kjit_status to_count(kj_value value, const char *what, size_t *out)
{
    if (value.kind != KJ_INT)
        return KJ_BAD_INPUT("%s must be an integer, not %s", what, kj_value_kind_name(value));
    if (value.integer < 0)
        return KJ_BAD_INPUT("%s is negative (%" PRId64 ")", what, value.integer);
    *out = (size_t)value.integer;
    return KJIT_OK;
}

static kjit_status to_offset_bytes(kj_value value, const kj_buffer *buffer, size_t *out)
{
    size_t items, item_bytes = kj_dtype_bytes(buffer->dtype);
    KJ_TRY(to_count(value, "the offset", &items));
    if (items > buffer->bytes / item_bytes)
        return KJ_BAD_INPUT("the offset is %zu, and '%s' has %zu elements", items, buffer->name,
                            buffer->bytes / item_bytes);
    *out = items * item_bytes;
    return KJIT_OK;
}

static kjit_status evaluate_arg(kj_arena *scratch, const kj_recipe *recipe, const kj_launch_arg *arg,
                                const kj_value *variables, kj_operand *out)
{
    kj_value value;
    KJ_TRY(kj_expr_eval(scratch, arg->value, variables, &value));
    if (arg->kind == KJ_ARG_SCALAR)
        return kj_value_store(value, arg->dtype, &out->bits);
    if (arg->kind == KJ_ARG_LOCAL)
        return to_count(value, "the size of local memory", &out->bytes);
    if (!kj_arg_has_buffer(arg))
        return KJIT_OK;
    const kj_buffer *buffer = &recipe->buffers.items[arg->buffer];
    KJ_TRY(to_offset_bytes(value, buffer, &out->bytes));
    return arg->kind == KJ_ARG_TENSOR_MAP ? check_tensor_fits(arg->map, buffer, out->bytes) : KJIT_OK;
}

static kjit_status evaluate(const kj_program *program, kj_launch *launch, const kj_value *variables)
{
    KJ_SCRATCH(scratch);
    const kj_step *step = launch->step;
    for (size_t i = 0; i < 3; i++) {
        if (!is_due(step->grid[i], variables))
            continue;
        kj_value blocks;
        KJ_TRY(kj_expr_eval(&scratch, step->grid[i], variables, &blocks));
        KJ_TRY(to_count(blocks, "the grid's size", &launch->grid[i]));
    }
    if (kj_launch_is_empty(launch))
        return KJIT_OK; /* its arguments need not make sense */

    for (size_t i = 0; i < step->args.count; i++) {
        const kj_launch_arg *arg = &step->args.items[i];
        if (!is_due(arg->value, variables))
            continue;
        kjit_status status = evaluate_arg(&scratch, program->recipe, arg, variables, &launch->operands[i]);
        if (status != KJIT_OK)
            return KJ_FAIL(status, "argument %zu of '%s': %s", kj_parameter_number(step, i), step->kernel,
                           kjit_error());
    }
    return check_grid(program->device, launch);
}

static kjit_status prepare_operand(kj_program *program, const kj_launch_arg *arg, kj_operand *out)
{
    if (arg->kind == KJ_ARG_TENSOR_MAP)
        KJ_NEED(out->map = kj_copy(&program->arena, arg->map, sizeof *arg->map));
    if (arg->kind == KJ_ARG_STRUCT)
        KJ_NEED(out->packed = KJ_NEW(&program->arena, char, arg->bytes));
    if (arg->kind == KJ_ARG_TEXTURE)
        out->bits = program->launches[arg->filled_by].target.handle;
    return KJIT_OK;
}

/* Each array starts with the struct, and goes on with its members. */
static void pack_struct(const kj_device *device, const kj_launch_arg *args, const kj_operand *operands)
{
    for (size_t i = 1; i <= args->member_count; i++) {
        uint64_t bits = args[i].kind == KJ_ARG_BUFFER ? device->backend->address(operands[i].memory) : operands[i].bits;
        memcpy(operands->packed + args[i].offset_bytes, &bits, kj_member_bytes(&args[i]));
    }
}

kjit_status kj_launch_prepare(kj_program *program, kj_launch *launch)
{
    const kj_step *step = launch->step;
    KJ_NEED(launch->operands = KJ_NEW(&program->arena, kj_operand, step->args.count));
    for (size_t i = 0; i < 3; i++) {
        launch->grid[i] = step->cluster[i] ? (size_t)step->cluster[i] : 1; /* until it is known */
        launch->varies |= !kj_is_constant(step->grid[i]);
    }
    KJ_EACH (arg, step->args) {
        launch->varies |= !kj_is_constant(arg->value);
        KJ_TRY(prepare_operand(program, arg, &launch->operands[arg - step->args.items]));
    }
    KJ_TRY(evaluate(program, launch, NULL));

    kj_kernel_limits limits = {0};
    KJ_TRY(program->device->backend->find_kernel(program, launch, &limits));
    launch->static_shared_bytes = limits.static_shared_bytes;
    KJ_TRY(check_block(program->device, step, &limits));
    return check_shared(program->device, launch);
}

kjit_status kj_launch_bind(const kj_program *program, kj_launch *launch, const kj_bindings *bindings)
{
    if (launch->varies) {
        KJ_TRY(evaluate(program, launch, bindings->variables));
        if (!kj_launch_is_empty(launch))
            KJ_TRY(check_shared(program->device, launch));
    }
    for (size_t i = launch->step->args.count; i-- > 0;) { /* so a struct comes after its members */
        const kj_launch_arg *arg = &launch->step->args.items[i];
        kj_operand *operand = &launch->operands[i];
        if (kj_arg_has_buffer(arg))
            operand->memory = kj_ptr_add(bindings->buffers[arg->buffer], operand->bytes);
        if (arg->kind == KJ_ARG_TENSOR_MAP && !kj_launch_is_empty(launch))
            KJ_TRY(bind_tensor(program, arg, bindings->variables, operand));
        if (arg->kind == KJ_ARG_STRUCT)
            pack_struct(program->device, arg, operand);
    }
    return KJIT_OK;
}
