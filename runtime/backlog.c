/* A caller's stream may be gone by the time that anything is freed, so a fence follows its work at once. The device's
 * own stream only counts its work, which makes the common case free. A fence that kept moving might never be seen to
 * pass, so taking a ticket moves the fences to a queue, where they stay put. */
#include "runtime/backend.h"

#include <stdlib.h>

enum { MAX_LANES = 32, MAX_PARKED = 256 };

typedef struct lane {
    void *stream;
    uint64_t stream_id; /* without one, the handle may since have come to name another stream */
    void *fence;
    bool is_open; /* the fence follows work that no ticket covers */
} lane;

struct kj_backlog {
    atomic_uint_fast64_t own_queued, own_covered; /* the latter by a wait or a ticket */

    pthread_mutex_t lanes_lock; /* runs take this one, so it is never held over a wait */
    lane lanes[MAX_LANES];

    pthread_mutex_t parked_lock;
    kj_ticket issued, finished; /* count the fences that were parked, and those of them that are passed */
    void *parked[MAX_PARKED];   /* a ring. Passed fences are used again */
};

kjit_status kj_backlog_open(kj_device *device)
{
    KJ_NEED(device->backlog = malloc(sizeof *device->backlog));
    *device->backlog = (kj_backlog){.lanes_lock = PTHREAD_MUTEX_INITIALIZER, .parked_lock = PTHREAD_MUTEX_INITIALIZER};
    return KJIT_OK;
}

void kj_backlog_close(kj_device *device)
{
    kj_backlog *log = device->backlog;
    if (!log)
        return;
    for (size_t i = 0; i < MAX_LANES; i++)
        if (log->lanes[i].fence)
            device->backend->forget(device, log->lanes[i].fence);
    for (size_t i = 0; i < MAX_PARKED; i++)
        if (log->parked[i])
            device->backend->forget(device, log->parked[i]);
    pthread_mutex_destroy(&log->lanes_lock);
    pthread_mutex_destroy(&log->parked_lock);
    free(log);
}

/* ---- Adding work ---- */

/* The stream's own lane, or else one that holds nothing unfinished, or else any. */
static lane *choose_lane(kj_device *device, void *stream, uint64_t stream_id)
{
    lane *lanes = device->backlog->lanes;
    for (size_t i = 0; i < MAX_LANES; i++)
        if (lanes[i].stream == stream && lanes[i].stream_id == stream_id)
            return &lanes[i];
    for (size_t i = 0; i < MAX_LANES; i++)
        if (!lanes[i].is_open || device->backend->is_passed(device, lanes[i].fence, false)) {
            lanes[i].is_open = false;
            return &lanes[i];
        }
    return &lanes[stream_id % MAX_LANES];
}

static kjit_status follow(kj_device *device, void *stream, uint64_t stream_id)
{
    lane *chosen = choose_lane(device, stream, stream_id);
    if (chosen->is_open && (chosen->stream_id != stream_id || !stream_id)) /* the fence must still cover the old work */
        KJ_TRY(device->backend->await(device, stream, chosen->fence));
    KJ_TRY(device->backend->mark(device, stream, &chosen->fence));
    *chosen = (lane){stream, stream_id, chosen->fence, true};
    return KJIT_OK;
}

kjit_status kj_backlog_add(kj_device *device, void *stream, kjit_status status)
{
    kj_backlog *log = device->backlog;
    if (!device->backend->mark) /* work is done once it is queued */
        return status;
    if (!stream || stream == device->stream) {
        log->own_queued++;
        return status;
    }
    if (kj_device_is_capturing(device, stream))
        return status;

    uint64_t stream_id = device->backend->stream_id(device, stream);
    pthread_mutex_lock(&log->lanes_lock);
    kjit_status followed = follow(device, stream, stream_id);
    pthread_mutex_unlock(&log->lanes_lock);
    return status == KJIT_OK ? followed : status;
}

kjit_status kj_backlog_wait_for_own(kj_device *device)
{
    uint64_t queued = device->backlog->own_queued;
    KJ_TRY(device->backend->wait(device, device->stream));
    device->backlog->own_covered = queued; /* a race may lower this, which costs only a fence */
    return KJIT_OK;
}

/* ---- Tickets. The static functions need `parked_lock` ---- */

static void advance(kj_device *device, kj_ticket to, bool waits)
{
    kj_backlog *log = device->backlog;
    while (log->finished < to && device->backend->is_passed(device, log->parked[log->finished % MAX_PARKED], waits))
        log->finished++;
}

static void make_room(kj_device *device)
{
    enum { MOST_HELD = MAX_PARKED - MAX_LANES - 1 };
    if (device->backlog->issued > MOST_HELD)
        advance(device, device->backlog->issued - MOST_HELD, true);
}

static void park_lanes(kj_backlog *log)
{
    pthread_mutex_lock(&log->lanes_lock);
    for (lane *each = log->lanes; each < log->lanes + MAX_LANES; each++) {
        if (!each->is_open)
            continue;
        void **place = &log->parked[log->issued++ % MAX_PARKED], *spare = *place;
        *place = each->fence;
        each->fence = spare;
        each->is_open = false;
    }
    pthread_mutex_unlock(&log->lanes_lock);
}

static void park_own(kj_device *device)
{
    kj_backlog *log = device->backlog;
    uint64_t queued = log->own_queued;
    if (queued == log->own_covered)
        return;
    if (device->backend->mark(device, device->stream, &log->parked[log->issued % MAX_PARKED]) == KJIT_OK)
        log->issued++;
    else
        device->backend->wait(device, device->stream);
    log->own_covered = queued;
}

kj_ticket kj_backlog_ticket(kj_device *device)
{
    kj_backlog *log = device->backlog;
    pthread_mutex_lock(&log->parked_lock);
    make_room(device);
    park_lanes(log);
    park_own(device);
    kj_ticket ticket = log->issued;
    pthread_mutex_unlock(&log->parked_lock);
    return ticket;
}

kj_ticket kj_backlog_finished(kj_device *device)
{
    kj_backlog *log = device->backlog;
    pthread_mutex_lock(&log->parked_lock);
    advance(device, log->issued, false);
    kj_ticket finished = log->finished;
    pthread_mutex_unlock(&log->parked_lock);
    return finished;
}

void kj_backlog_wait(kj_device *device, kj_ticket ticket)
{
    pthread_mutex_lock(&device->backlog->parked_lock);
    advance(device, ticket, true);
    pthread_mutex_unlock(&device->backlog->parked_lock);
}

void kj_backlog_wait_for_all(kj_device *device)
{
    kj_backlog_wait_for_own(device);
    kj_backlog_wait(device, kj_backlog_ticket(device));
}
