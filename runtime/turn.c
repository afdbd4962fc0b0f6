/* Ordering the runs that share memory. A caller's stream may be gone by the next run, and its handle reused, so it is
 * marked at once. The device's own is marked only when a run leaves it, which makes the common case free. */
#include "runtime/backend.h"

kjit_status kj_turn_begin(kj_turn *turn, kj_device *device, void *stream)
{
    bool is_own = kj_stream_or_own(device, stream) == device->stream;
    if (turn->was_own && !is_own)
        KJ_TRY(device->backend->mark(device, device->stream, &turn->last_run));
    if (turn->last_run && !(turn->was_own && is_own))
        KJ_TRY(device->backend->await(device, kj_stream_or_own(device, stream), turn->last_run));
    return KJIT_OK;
}

kjit_status kj_turn_end(kj_turn *turn, kj_device *device, void *stream)
{
    bool is_own = kj_stream_or_own(device, stream) == device->stream;
    if (!is_own)
        KJ_TRY(device->backend->mark(device, stream, &turn->last_run));
    turn->was_own = is_own;
    return KJIT_OK;
}

static kjit_status queue_in_turn(kj_turn *turn, kj_program *program, const kj_bindings *bindings, void *stream)
{
    kj_device *device = program->device;
    if (stream && stream != device->stream && device->backend->check_stream)
        KJ_TRY(device->backend->check_stream(stream));
    if (kj_device_is_capturing(device, stream)) /* a graph's launches could not be made to take turns */
        return KJ_BAD_INPUT("the stream is capturing a graph, which cannot share the plan's workspace: give the run an "
                            "array named 'workspace', of the plan's workspace_bytes");
    KJ_TRY(kj_turn_begin(turn, device, stream));
    kjit_status status = kj_program_run(program, bindings, stream);
    KJ_TRY(kj_turn_end(turn, device, stream)); /* even after a failure, since earlier steps may be queued */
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
