/* Constant arguments: given when a plan is made, and copied, so that a later swap can prepare them again. */
#include "api/plan.h"
#include "codegen/features.h"

kjit_status kj_problem_with_constants(kj_arena *arena, const kjit_arg *constants, size_t count,
                                      const kj_problem **problem)
{
    if (!count)
        return KJIT_OK;
    KJ_REQUIRE(constants);
    bool is_given[KJ_MAX_BUFFERS] = {0};
    for (size_t i = 0, at; i < count; i++) {
        if (!constants[i].name)
            return KJ_BAD_INPUT("a constant argument's name is null");
        KJ_TRY(kj_problem_find_array(*problem, constants[i].name, &at));
        if (is_given[at])
            return KJ_BAD_INPUT("the constant argument '%s' is given twice", constants[i].name);
        is_given[at] = true;
    }

    kj_text names = {.arena = arena};
    KJ_EACH (argument, (*problem)->arguments)
        if (argument->is_constant || is_given[argument - (*problem)->arguments.items])
            kj_text_add(&names, "%s%s", names.length ? "," : "", argument->array.name);
    kj_words change = {0};
    KJ_NEED(kj_text_string(&names) && KJ_PUSH(arena, &change, (kj_word){KJ_CONSTANTS, names.data}));
    return kj_problem_with(arena, *problem, change, problem);
}

static kjit_status find_constant(const kjit_context *ctx, const kj_array *array, const kjit_arg *constants,
                                 size_t count, kj_ptr *out)
{
    for (size_t i = 0; i < count; i++)
        if (kj_same(constants[i].name, array->name))
            return kj_arg_memory(ctx, &constants[i], array->bytes, out);
    return KJ_BAD_INPUT("it is constant, so it must be given to kjit_plan_create");
}

static kjit_status about(const kj_problem *problem, const kj_array *array, kjit_status status)
{
    if (status == KJIT_OK)
        return status;
    return KJ_FAIL(status, "%s: argument '%s': %s", problem->op->name, array->name, kjit_error());
}

static kjit_status fetch(kj_device *device, kj_ptr from, size_t bytes, kj_arena *arena, kj_blob *out)
{
    void *copy;
    KJ_NEED(copy = kj_alloc(arena, bytes, 1));
    *out = (kj_blob){copy, bytes};
    return kj_device_read(device, copy, from, bytes);
}

kjit_status kj_problem_with_features_of(kjit_context *ctx, kj_arena *arena, const kjit_arg *constants, size_t count,
                                        const kj_problem **problem)
{
    KJ_SCRATCH(scratch);
    kj_blob inputs[KJ_MAX_BUFFERS] = {0};
    for (size_t i = 0; i < (*problem)->arguments.count; i++) {
        const kj_array *array = &(*problem)->arguments.items[i].array;
        kj_ptr from;
        if (!kj_has_features((*problem)->op, array->name) || !(*problem)->arguments.items[i].is_constant)
            continue;
        KJ_TRY(about(*problem, array, find_constant(ctx, array, constants, count, &from)));
        KJ_TRY(fetch(ctx->device, from, array->bytes, &scratch, &inputs[i]));
    }
    return kj_problem_with_features(arena, inputs, problem);
}

static kjit_status copy_constant(kj_core *core, const kj_array *array, const kjit_arg *constants, size_t count,
                                 kj_ptr *out)
{
    kj_ptr from;
    KJ_TRY(find_constant(core->ctx, array, constants, count, &from));
    KJ_TRY(kj_device_alloc(core->ctx->device, array->bytes, out));
    KJ_TRY(kj_device_copy(core->ctx->device, *out, from, array->bytes));
    return kj_device_wait(core->ctx->device, NULL);
}

kjit_status kj_core_copy_constants(kj_core *core, const kjit_arg *constants, size_t count)
{
    const kj_problem *problem = core->problem;
    for (size_t i = 0; i < problem->arguments.count; i++) {
        const kj_array *array = &problem->arguments.items[i].array;
        if (problem->arguments.items[i].is_constant)
            KJ_TRY(about(problem, array, copy_constant(core, array, constants, count, &core->constants[i])));
    }
    return KJIT_OK;
}

kjit_status kj_core_search_request(const kj_core *core, kj_arena *arena, kj_request *out)
{
    kj_blob *inputs;
    KJ_NEED(inputs = KJ_NEW(arena, kj_blob, KJ_MAX_BUFFERS));
    for (size_t i = 0; i < core->problem->arguments.count; i++) {
        const kj_argument *argument = &core->problem->arguments.items[i];
        if (argument->is_constant)
            KJ_TRY(fetch(core->ctx->device, core->constants[i], argument->array.bytes, arena, &inputs[i]));
    }
    *out = core->request;
    out->inputs = inputs;
    return KJIT_OK;
}
