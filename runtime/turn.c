/* Ordering the runs that share a workspace. */
#include "runtime/backend.h"

/* Queues a run behind the last one. A caller's stream may be gone by the next run, and its handle reused, so it is
 * marked at once. The device's own is marked only when a run leaves it, which makes the common case free. */
static kjit_status queue_in_turn(kj_turn *turn, kj_program *program, const kj_bindings *bindings, void *stream)
{
    kj_device *device = program->device;
    const kj_backend *backend = device->backend;
    bool is_own = !stream || stream == device->stream;
    if (!is_own && backend->check_stream)
        KJ_TRY(backend->check_stream(stream));
    if (kj_device_is_capturing(device, stream)) /* a graph's launches could not be made to take turns */
        return KJ_BAD_INPUT("the stream is capturing a graph, which cannot share the plan's workspace: give the run an "
                            "array named 'workspace', of the plan's workspace_bytes");
    if (turn->was_own && !is_own)
        KJ_TRY(backend->mark(device, device->stream, &turn->last_run));
    if (turn->last_run && !(turn->was_own && is_own))
        KJ_TRY(backend->await(device, kj_stream_or_own(device, stream), turn->last_run));

    kjit_status status = kj_program_run(program, bindings, stream);
    if (!is_own) /* even after a failure, since earlier steps may be queued */
        KJ_TRY(backend->mark(device, stream, &turn->last_run));
    turn->was_own = is_own;
    return status;
}

kjit_status kj_turn_run(kj_turn *turn, kj_program *program, const kj_bindings *bindings, void *stream)
{
    pthread_mutex_lock(&turn->lock);
    kjit_status status = queue_in_turn(turn, program, bindings, stream);
    pthread_mutex_unlock(&turn->lock);
    return status;
}

void kj_turn_close(kj_turn *turn, kj_device *device)
{
    if (turn->last_run)
        device->backend->forget(device, turn->last_run);
    pthread_mutex_destroy(&turn->lock);
}
