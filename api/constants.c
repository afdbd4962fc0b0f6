/* Constant arguments: given when a plan is made, and copied, so that a later swap can prepare them again. */
#include "api/plan.h"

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

static kjit_status copy_constant(kj_core *core, const kj_array *array, const kjit_arg *constants, size_t count,
                                 kj_ptr *out)
{
    size_t at = 0;
    while (at < count && !kj_same(constants[at].name, array->name))
        at++;
    if (at == count)
        return KJ_BAD_INPUT("the spec makes it constant, so it must be given to kjit_plan_create");

    kj_ptr from;
    KJ_TRY(kj_arg_memory(core->ctx, &constants[at], array->bytes, &from));
    KJ_TRY(kj_device_alloc(core->ctx->device, array->bytes, out));
    KJ_TRY(kj_device_copy(core->ctx->device, *out, from, array->bytes));
    return kj_device_wait(core->ctx->device, NULL);
}

kjit_status kj_core_copy_constants(kj_core *core, const kjit_arg *constants, size_t count)
{
    const kj_problem *problem = core->problem;
    for (size_t i = 0; i < problem->arguments.count; i++) {
        const kj_argument *argument = &problem->arguments.items[i];
        if (!argument->is_constant)
            continue;
        kjit_status status = copy_constant(core, &argument->array, constants, count, &core->constants[i]);
        if (status != KJIT_OK)
            return KJ_FAIL(status, "%s: argument '%s': %s", problem->op->name, argument->array.name, kjit_error());
    }
    return KJIT_OK;
}

kjit_status kj_core_search_request(const kj_core *core, kj_arena *arena, kj_request *out)
{
    kj_blob *inputs;
    KJ_NEED(inputs = KJ_NEW(arena, kj_blob, KJ_MAX_BUFFERS));
    for (size_t i = 0; i < core->problem->arguments.count; i++) {
        const kj_argument *argument = &core->problem->arguments.items[i];
        if (!argument->is_constant)
            continue;
        void *copy;
        KJ_NEED(copy = kj_alloc(arena, argument->array.bytes, 1));
        KJ_TRY(kj_device_read(core->ctx->device, copy, core->constants[i], argument->array.bytes));
        inputs[i] = (kj_blob){copy, argument->array.bytes};
    }
    *out = core->request;
    out->inputs = inputs;
    return KJIT_OK;
}
