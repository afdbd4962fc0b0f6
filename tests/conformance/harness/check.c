#include "tests/conformance/harness/check.h"

#include "tuner/fill.h"

#include <math.h>

enum { POISON = 0xff };

typedef struct guarded {
    size_t start_bytes, bytes, total_bytes;
    uint8_t *before, *after;
    kj_ptr memory;
} guarded;

typedef struct stage {
    kj_arena arena;
    const check *check;
    guarded buffers[KJ_MAX_BUFFERS];
    model_arrays arrays;
    kj_bindings bindings;
    kj_program *program;
} stage;

static void clear_stage(stage *self)
{
    kj_program_free(self->program);
    for (size_t i = 0; i < KJ_COUNT(self->buffers); i++)
        kj_device_free(self->check->device, self->buffers[i].memory);
    kj_arena_free(&self->arena);
}

/* Gives random values to an argument's elements if the run reads them, and never to the gaps between them. */
static kjit_status fill_argument(stage *self, const kj_argument *argument, uint8_t *to)
{
    const kj_array *array = &argument->array;
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    model_array seen = {array->name, array->dtype, array->bytes / item_bytes, NULL, NULL};
    kj_value scalars[KJ_MAX_VARIABLES];
    for (size_t i = 0; i < self->check->problem->scalars.count; i++)
        scalars[i] = self->check->problem->scalars.items[i].value;
    if (kj_argument_is_read(argument, scalars)) {
        void *values;
        KJ_NEED(values = kj_alloc(&self->arena, array->bytes, 1));
        KJ_TRY(kj_fill_array(array, argument->fill, self->check->seed, values));
        kj_strided_copy(&array->shape, item_bytes, to, array->strides, values, array->strides);
    }
    KJ_NEED(seen.values = KJ_NEW(&self->arena, double, seen.count));
    KJ_NEED(seen.slack = KJ_NEW(&self->arena, double, seen.count));
    kj_dtype_widen(array->dtype, to, seen.count, seen.values);
    for (size_t i = 0; i < seen.count; i++)
        seen.slack[i] = -1;
    KJ_NEED(KJ_PUSH(&self->arena, &self->arrays, seen));
    return KJIT_OK;
}

static kjit_status place_buffer(void *user, size_t index, size_t bytes, kj_ptr *out)
{
    stage *self = user;
    const check *c = self->check;
    const kj_buffer *buffer = &c->recipe->buffers.items[index];
    bool is_argument = index < c->problem->arguments.count;
    size_t item_bytes = kj_dtype_bytes(buffer->dtype), align_bytes = c->problem->align_bytes;
    size_t skew_bytes = !is_argument ? 0 : align_bytes > item_bytes ? align_bytes : item_bytes;

    guarded *it = &self->buffers[index];
    it->start_bytes = c->guard_bytes + skew_bytes;
    it->bytes = is_argument ? c->problem->arguments.items[index].array.bytes : bytes;
    it->total_bytes = it->start_bytes + it->bytes + c->guard_bytes;
    KJ_NEED(it->before = kj_alloc(&self->arena, it->total_bytes, 1));
    KJ_NEED(it->after = kj_alloc(&self->arena, it->total_bytes, 1));
    memset(it->before, POISON, it->total_bytes);
    if (is_argument)
        KJ_TRY(fill_argument(self, &c->problem->arguments.items[index], it->before + it->start_bytes));

    KJ_TRY(kj_device_alloc(c->device, it->total_bytes, &it->memory));
    *out = kj_ptr_add(it->memory, it->start_bytes);
    return kj_device_write(c->device, it->memory, it->before, it->total_bytes);
}

static kjit_status arrange_inputs(stage *self)
{
    const check *c = self->check;
    c->model->arrange(&(kj_random){c->seed}, c->keys, self->arrays);
    KJ_EACH (array, self->arrays) {
        size_t index = (size_t)(array - self->arrays.items);
        const guarded *it = &self->buffers[index];
        if (c->recipe->buffers.items[index].role != KJ_IN)
            continue;
        kj_dtype_narrow(array->dtype, array->values, array->count, it->before + it->start_bytes);
        kj_dtype_widen(array->dtype, it->before + it->start_bytes, array->count, array->values);
        KJ_TRY(kj_device_write(c->device, it->memory, it->before, it->total_bytes));
    }
    return KJIT_OK;
}

/* Each result that is right is copied over what was there before, so any difference left is a stray write. */
static kjit_status accept_results(const model_array *want, uint8_t *before, const uint8_t *after)
{
    size_t item_bytes = kj_dtype_bytes(want->dtype);
    for (size_t i = 0; i < want->count; i++) {
        if (want->slack[i] < 0)
            continue;
        double got;
        kj_dtype_widen(want->dtype, after + i * item_bytes, 1, &got);
        bool is_written = memcmp(before + i * item_bytes, after + i * item_bytes, item_bytes) != 0; /* poison is NaN */
        if (!(isnan(want->values[i]) ? isnan(got) && is_written
                                     : got == want->values[i] || fabs(got - want->values[i]) <= want->slack[i]))
            return KJ_FAIL(KJIT_ERROR_TUNING, "%s[%zu] is %.9g, but should be %.9g within %.3g", want->name, i, got,
                           want->values[i], want->slack[i]);
        memcpy(before + i * item_bytes, after + i * item_bytes, item_bytes);
    }
    return KJIT_OK;
}

static kjit_status judge_buffer(stage *self, size_t index)
{
    const kj_buffer *buffer = &self->check->recipe->buffers.items[index];
    const guarded *it = &self->buffers[index];
    KJ_TRY(kj_device_read(self->check->device, it->after, it->memory, it->total_bytes));
    if (index < self->arrays.count)
        KJ_TRY(accept_results(&self->arrays.items[index], it->before + it->start_bytes, it->after + it->start_bytes));
    else
        memcpy(it->before + it->start_bytes, it->after + it->start_bytes, it->bytes);

    for (size_t at = 0; at < it->total_bytes; at++)
        if (it->before[at] != it->after[at])
            return KJ_FAIL(KJIT_ERROR_TUNING, "byte %td of %s, which has %zu, was written and is no result",
                           (ptrdiff_t)(at - it->start_bytes), buffer->name, it->bytes);
    return KJIT_OK;
}

kjit_status check_recipe(const check *self)
{
    __attribute__((cleanup(clear_stage))) stage set = {.check = self};
    KJ_EACH (variable, self->recipe->variables) {
        kj_value *value = &set.bindings.variables[variable - self->recipe->variables.items];
        *value = kj_int(model_variable(self->keys, variable->name));
        KJ_EACH (scalar, self->problem->scalars)
            *value = kj_same(scalar->name, variable->name) ? scalar->value : *value;
    }
    for (size_t i = 0; i < self->recipe->buffers.count; i++)
        if (!self->recipe->buffers.items[i].is_late)
            KJ_TRY(place_buffer(&set, i, self->recipe->buffers.items[i].bytes, &set.bindings.buffers[i]));
    if (self->model->arrange)
        KJ_TRY(arrange_inputs(&set));

    KJ_TRY(kj_program_build(self->device, self->recipe, &set.program));
    KJ_TRY(kj_program_prepare(set.program, &set.bindings, place_buffer, &set));
    KJ_TRY(kj_program_run(set.program, &set.bindings, NULL));
    KJ_TRY(kj_device_wait(self->device, NULL));

    self->model->compute(self->keys, set.arrays);
    for (size_t i = 0; i < self->recipe->buffers.count; i++)
        KJ_TRY(judge_buffer(&set, i));
    return KJIT_OK;
}
