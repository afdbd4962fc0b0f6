/* Running plans: matching a caller's arguments to the problem's, and checking them. */
#include "api/plan.h"

static kjit_status find_memory(const kjit_plan *plan, const kj_array *array, const kjit_arg *arg, kj_ptr *out)
{
    if (arg->kind != KJIT_ARG_BUFFER && arg->kind != KJIT_ARG_POINTER)
        return KJ_BAD_INPUT("it is an array, so give it with kjit_buf or kjit_ptr");
    if (arg->integer < 0)
        return KJ_BAD_INPUT("its offset is negative");
    *out = (kj_ptr){arg->memory, (size_t)arg->integer};
    if (!arg->memory)
        return array->bytes ? KJ_BAD_INPUT("it is null") : KJIT_OK;
    if (arg->kind == KJIT_ARG_POINTER)
        return KJIT_OK;

    const kjit_buffer *buffer = arg->memory;
    if (buffer->ctx != plan->ctx)
        return KJ_BAD_INPUT("its buffer belongs to another context");
    return kj_buffer_range(buffer, (size_t)arg->integer, array->bytes, out);
}

static kjit_status bind_array(const kjit_plan *plan, const kj_array *array, const kjit_arg *arg, kj_ptr *out)
{
    const kj_device *device = plan->ctx->device;
    KJ_TRY(find_memory(plan, array, arg, out));
    if (!array->bytes)
        return KJIT_OK;
    if (!kj_device_is_aligned(device, *out, kj_dtype_bytes(array->dtype)))
        return KJ_BAD_INPUT("it is not aligned to its %s elements", kj_dtype_name(array->dtype));

    size_t wanted_bytes = plan->problem->align_bytes, bytes = wanted_bytes;
    while (!kj_device_is_aligned(device, *out, bytes))
        bytes /= 2;
    if (bytes < wanted_bytes)
        return KJ_BAD_INPUT("it is aligned to %zu bytes, and the plan needs %zu: add align=%zu to the spec", bytes,
                            wanted_bytes, bytes);
    return KJIT_OK;
}

static kjit_status bind_scalar(const kj_scalar *scalar, const kjit_arg *arg, kj_value *out)
{
    if (arg->kind != KJIT_ARG_INT && arg->kind != KJIT_ARG_FLOAT)
        return KJ_BAD_INPUT("it is a scalar, so give it with kjit_int or kjit_float");
    int64_t element;
    *out = arg->kind == KJIT_ARG_INT ? kj_int(arg->integer) : kj_real(arg->real);
    return kj_value_store(*out, scalar->dtype, &element);
}

/* The problem's arrays, and then its scalars. */
typedef struct parameters {
    const char *names[KJ_MAX_BUFFERS + KJ_MAX_VARIABLES];
    bool is_given[KJ_MAX_BUFFERS + KJ_MAX_VARIABLES];
    size_t count;
} parameters;

static kjit_status bind_one(const kjit_plan *plan, parameters *all, const kjit_arg *arg, kj_bindings *out)
{
    if (!arg->name)
        return KJ_BAD_INPUT("an argument's name is null");
    kj_names names = {all->names, all->count, 0};
    ptrdiff_t found = kj_find_name(names, arg->name);
    if (found < 0)
        return KJ_UNKNOWN("argument", arg->name, names);
    if (all->is_given[found])
        return KJ_BAD_INPUT("the argument '%s' is given twice", arg->name);
    all->is_given[found] = true;

    const kj_problem *problem = plan->problem;
    ptrdiff_t scalar = found - (ptrdiff_t)problem->arguments.count;
    kjit_status status = scalar < 0
                             ? bind_array(plan, &problem->arguments.items[found].array, arg, &out->buffers[found])
                             : bind_scalar(&problem->scalars.items[scalar], arg, &out->variables[scalar]);
    return status == KJIT_OK ? KJIT_OK : KJ_FAIL(status, "argument '%s': %s", arg->name, kjit_error());
}

static kjit_status bind_all(const kjit_plan *plan, const kjit_arg *args, size_t arg_count, kj_bindings *out)
{
    parameters all = {0};
    KJ_EACH (argument, plan->problem->arguments)
        all.names[all.count++] = argument->array.name;
    KJ_EACH (scalar, plan->problem->scalars)
        all.names[all.count++] = scalar->name;

    *out = plan->defaults;
    for (size_t i = 0; i < arg_count; i++)
        KJ_TRY(bind_one(plan, &all, &args[i], out));
    for (size_t i = 0; i < plan->problem->arguments.count; i++)
        if (!all.is_given[i])
            return KJ_BAD_INPUT("the array '%s' is missing", all.names[i]);
    return KJIT_OK;
}

kjit_status kj_plan_bind(const kjit_plan *plan, const kjit_arg *args, size_t arg_count, kj_bindings *out)
{
    kjit_status status = bind_all(plan, args, arg_count, out);
    return status == KJIT_OK ? KJIT_OK : KJ_FAIL(status, "%s: %s", plan->problem->op->name, kjit_error());
}

kjit_status kjit_run(kjit_plan *plan, const kjit_arg *args, size_t arg_count, void *stream)
{
    KJ_REQUIRE(plan);
    if (arg_count)
        KJ_REQUIRE(args);
    KJ_TRY(kj_context_check(plan->ctx));

    kj_bindings bindings;
    KJ_TRY(kj_plan_bind(plan, args, arg_count, &bindings));
    return kj_program_run(plan->program, &bindings, stream);
}
