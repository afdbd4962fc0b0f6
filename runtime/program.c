/* Making programs, and queueing their runs. */
#include "runtime/launch.h"

#include <stdlib.h>

/* Puts the step's place in front of a failure. */
static kjit_status at_step(const kj_step *step, kjit_status status)
{
    return status == KJIT_OK ? KJIT_OK : KJ_FAIL(status, "%s: %s", step->where, kjit_error());
}

/* ---- Making ---- */

static kjit_status prepare(kj_program *program, const kj_blob *binary)
{
    const kj_recipe *recipe = program->recipe;
    KJ_NEED(program->launches = KJ_NEW(&program->arena, kj_launch, recipe->steps.count));
    KJ_TRY(program->device->backend->load(program, binary));
    for (size_t i = 0; i < recipe->steps.count; i++) {
        const kj_step *step = program->launches[i].step = &recipe->steps.items[i];
        if (step->kind == KJ_STEP_LAUNCH)
            KJ_TRY(at_step(step, kj_launch_prepare(program, &program->launches[i])));
    }
    return KJIT_OK;
}

static kjit_status create(kj_device *device, const kj_recipe *recipe, const kj_blob *binary, kj_program **out)
{
    *out = NULL;
    static const char *const languages[] = {[KJ_OPENCL] = "OpenCL", [KJ_CUDA] = "CUDA", [KJ_C] = "C"};
    if (recipe->language != device->facts.language)
        return KJ_BAD_INPUT("a kernel in %s cannot run on %s", languages[recipe->language], device->facts.device);

    kj_program *program;
    KJ_NEED(program = malloc(sizeof *program));
    *program = (kj_program){
        .device = device,
        .recipe = recipe,
        .is_warm = binary || !device->compiles_at_launch,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    kjit_status status = prepare(program, binary);
    if (status == KJIT_OK)
        *out = program;
    else
        kj_program_free(program);
    return status;
}

kjit_status kj_program_build(kj_device *device, const kj_recipe *recipe, kj_program **out)
{
    return create(device, recipe, NULL, out);
}

kjit_status kj_program_load(kj_device *device, const kj_recipe *recipe, kj_blob binary, kj_program **out)
{
    return create(device, recipe, &binary, out);
}

void kj_program_free(kj_program *program)
{
    if (!program)
        return;
    program->device->backend->unload(program);
    pthread_mutex_destroy(&program->lock);
    kj_arena_free(&program->arena);
    free(program);
}

bool kj_program_is_warm(const kj_program *program)
{
    return program->is_warm;
}

kjit_status kj_program_binary(kj_program *program, kj_arena *arena, kj_blob *out)
{
    return program->device->backend->binary(program, arena, out);
}

/* ---- Running ---- */

static kjit_status queue_step(kj_program *program, const kj_launch *launch, const kj_bindings *bindings, void *stream)
{
    kj_device *device = program->device;
    const kj_step *step = launch->step;
    if (step->kind == KJ_STEP_LAUNCH && device->backend->run)
        return device->backend->run(program, launch, bindings);
    if (step->kind == KJ_STEP_LAUNCH)
        return kj_launch_is_empty(launch) ? KJIT_OK : device->backend->launch(program, launch, stream);

    size_t bytes = program->recipe->buffers.items[step->buffer].bytes;
    if (step->bytes) {
        KJ_SCRATCH(scratch);
        kj_value used;
        KJ_TRY(kj_expr_eval(&scratch, step->bytes, bindings->variables, &used));
        bytes = (size_t)used.integer < bytes ? (size_t)used.integer : bytes;
    }
    return bytes ? device->backend->fill(device, stream, bindings->buffers[step->buffer], 0, bytes) : KJIT_OK;
}

static kjit_status queue_steps(kj_program *program, const kj_bindings *bindings, void *stream)
{
    for (size_t i = 0; i < program->recipe->steps.count; i++) {
        const kj_launch *launch = &program->launches[i];
        if (!launch->step->is_preparation)
            KJ_TRY(at_step(launch->step, queue_step(program, launch, bindings, stream)));
    }
    return KJIT_OK;
}

static kjit_status run_locked(kj_program *program, const kj_bindings *bindings, void *stream)
{
    /* Every step is worked out first, so that a bad value queues nothing. */
    for (size_t i = 0; i < program->recipe->steps.count; i++) {
        kj_launch *launch = &program->launches[i];
        if (launch->step->kind == KJ_STEP_LAUNCH && !launch->step->is_preparation)
            KJ_TRY(at_step(launch->step, kj_launch_bind(program, launch, bindings)));
    }
    KJ_TRY(queue_steps(program, bindings, stream));

    if (!program->is_warm) {
        KJ_TRY(program->device->backend->mark(program->device, stream, &program->first_run));
        program->is_warm = true;
    }
    return KJIT_OK;
}

kjit_status kj_program_run(kj_program *program, const kj_bindings *bindings, void *stream)
{
    const kj_backend *backend = program->device->backend;
    if (stream && backend->check_stream)
        KJ_TRY(backend->check_stream(stream));
    if (backend->run)
        return queue_steps(program, bindings, NULL);

    pthread_mutex_lock(&program->lock);
    kjit_status status = run_locked(program, bindings, kj_stream_or_own(program->device, stream));
    pthread_mutex_unlock(&program->lock);
    return kj_backlog_add(program->device, stream, status);
}

kjit_status kj_program_prepare(kj_program *program, const kj_bindings *bindings, void *stream)
{
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; i < program->recipe->steps.count && status == KJIT_OK; i++) {
        kj_launch *launch = &program->launches[i];
        if (!launch->step->is_preparation)
            continue;
        if (launch->step->kind == KJ_STEP_LAUNCH)
            status = kj_launch_bind(program, launch, bindings);
        if (status == KJIT_OK)
            status = queue_step(program, launch, bindings, kj_stream_or_own(program->device, stream));
        status = at_step(launch->step, status);
    }
    pthread_mutex_unlock(&program->lock);
    return kj_backlog_add(program->device, stream, status);
}
