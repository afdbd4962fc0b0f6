/* Making programs, and queueing their runs. */
#include "runtime/launch.h"

#include <stdlib.h>

/* Puts the step's place in front of a failure. */
static kjit_status at_step(const kj_step *step, kjit_status status)
{
    return status == KJIT_OK ? KJIT_OK : KJ_FAIL(status, "%s: %s", step->where, kjit_error());
}

static bool has_target(const kj_step *step)
{
    return step->kind == KJ_STEP_SYMBOL || step->kind == KJ_STEP_TEXTURE;
}

/* ---- Making ---- */

static kjit_status open_target(kj_program *program, kj_launch *launch)
{
    const kj_device *device = program->device;
    if (!device->backend->open_target)
        return KJ_BAD_INPUT("device '%s' has no symbols or textures", device->facts.device);
    program->has_targets = true;
    return device->backend->open_target(program, launch);
}

static kjit_status prepare(kj_program *program, const kj_blob *binary)
{
    const kj_recipe *recipe = program->recipe;
    KJ_NEED(program->launches = KJ_NEW(&program->arena, kj_launch, recipe->steps.count));
    KJ_TRY(program->device->backend->load(program, binary));
    for (size_t i = 0; i < recipe->steps.count; i++) {
        const kj_step *step = program->launches[i].step = &recipe->steps.items[i];
        if (step->kind == KJ_STEP_LAUNCH)
            KJ_TRY(at_step(step, kj_launch_prepare(program, &program->launches[i])));
        else if (has_target(step))
            KJ_TRY(at_step(step, open_target(program, &program->launches[i])));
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
        .turn.lock = PTHREAD_MUTEX_INITIALIZER,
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
    kj_turn_close(&program->turn, program->device);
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
    if (!bytes)
        return KJIT_OK;
    kj_ptr memory = bindings->buffers[step->buffer];
    return has_target(step) ? device->backend->fill_target(program, launch, memory, bytes, stream)
                            : device->backend->fill(device, stream, memory, 0, bytes);
}

/* A step that prepares a target is taken again in a run, unless the target is known to hold that plan's array. */
static bool must_refill(const kj_program *program, kj_launch *launch, const kj_bindings *bindings)
{
    if (!has_target(launch->step))
        return false;
    kj_ptr *held = &launch->target.prepared_from, wanted = bindings->buffers[launch->step->buffer];
    if (!program->is_in_graph && held->base == wanted.base && held->offset_bytes == wanted.offset_bytes)
        return false;
    *held = (kj_ptr){0};
    return true;
}

static kjit_status queue_steps(kj_program *program, const kj_bindings *bindings, void *stream)
{
    for (size_t i = 0; i < program->recipe->steps.count; i++) {
        kj_launch *launch = &program->launches[i];
        if (!launch->step->is_preparation || must_refill(program, launch, bindings))
            KJ_TRY(at_step(launch->step, queue_step(program, launch, bindings, stream)));
    }
    return KJIT_OK;
}

static kjit_status queue_run(kj_program *program, const kj_bindings *bindings, void *stream)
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

static kjit_status queue_preparation(kj_program *program, const kj_bindings *bindings, void *stream)
{
    for (size_t i = 0; i < program->recipe->steps.count; i++) {
        kj_launch *launch = &program->launches[i];
        const kj_step *step = launch->step;
        if (!step->is_preparation)
            continue;
        if (step->kind == KJ_STEP_LAUNCH)
            KJ_TRY(at_step(step, kj_launch_bind(program, launch, bindings)));
        KJ_TRY(at_step(step, queue_step(program, launch, bindings, stream)));
        if (has_target(step))
            launch->target.prepared_from = bindings->buffers[step->buffer];
    }
    return KJIT_OK;
}

typedef kjit_status queuer(kj_program *program, const kj_bindings *bindings, void *stream);

static kjit_status queue_in_turn(queuer *queue, kj_program *program, const kj_bindings *bindings, void *stream)
{
    kj_device *device = program->device;
    if (kj_device_is_capturing(device, stream)) { /* ordering a graph's launches is up to its owner */
        program->is_in_graph = true;
        return queue(program, bindings, stream);
    }
    KJ_TRY(kj_turn_begin(&program->turn, device, stream));
    kjit_status status = queue(program, bindings, stream);
    KJ_TRY(kj_turn_end(&program->turn, device, stream));
    return status;
}

static kjit_status queue_locked(queuer *queue, kj_program *program, const kj_bindings *bindings, void *stream)
{
    void *chosen = kj_stream_or_own(program->device, stream);
    pthread_mutex_lock(&program->lock);
    kjit_status status =
        program->has_targets ? queue_in_turn(queue, program, bindings, chosen) : queue(program, bindings, chosen);
    pthread_mutex_unlock(&program->lock);
    return kj_backlog_add(program->device, stream, status);
}

kjit_status kj_program_run(kj_program *program, const kj_bindings *bindings, void *stream)
{
    const kj_backend *backend = program->device->backend;
    if (stream && backend->check_stream)
        KJ_TRY(backend->check_stream(stream));
    return backend->run ? queue_steps(program, bindings, NULL) : queue_locked(queue_run, program, bindings, stream);
}

kjit_status kj_program_prepare(kj_program *program, const kj_bindings *bindings, void *stream)
{
    return queue_locked(queue_preparation, program, bindings, stream);
}
