/* Adding up the device's time for queued work, with no wait for it. */
#include "base/clock.h"
#include "runtime/backend.h"

#include <stdlib.h>

enum { MAX_LAPS = 1024 };

typedef struct lap {
    void *start, *end;
} lap;

struct kj_stopwatch {
    kj_device *device;
    pthread_mutex_t lock;
    kj_laps total;
    size_t first, count; /* the laps that the device may not have finished, in a ring */
    lap laps[MAX_LAPS];
};

kjit_status kj_device_allow_stopwatches(kj_device *device)
{
    return device->backend->allow_stamps ? device->backend->allow_stamps(device) : KJIT_OK;
}

kjit_status kj_stopwatch_open(kj_device *device, kj_stopwatch **out)
{
    KJ_NEED(*out = calloc(1, sizeof **out));
    (*out)->device = device;
    pthread_mutex_init(&(*out)->lock, NULL);
    return KJIT_OK;
}

void kj_stopwatch_close(kj_stopwatch *watch)
{
    if (!watch)
        return;
    for (lap *each = watch->laps; each < watch->laps + MAX_LAPS; each++) {
        if (each->start)
            watch->device->backend->forget(watch->device, each->start);
        if (each->end)
            watch->device->backend->forget(watch->device, each->end);
    }
    pthread_mutex_destroy(&watch->lock);
    free(watch);
}

static void add(kj_stopwatch *watch, double ms)
{
    watch->total.count++;
    watch->total.ms += ms;
}

static void collect(kj_stopwatch *watch)
{
    for (; watch->count; watch->count--, watch->first = (watch->first + 1) % MAX_LAPS) {
        const lap *oldest = &watch->laps[watch->first];
        double ms;
        if (watch->device->backend->between(watch->device, oldest->start, oldest->end, &ms) != KJIT_OK)
            continue;
        if (ms < 0)
            return;
        add(watch, ms);
    }
}

static kjit_status time_by_stamps(kj_stopwatch *watch, void *stream, kj_enqueuer *enqueue, void *user)
{
    kj_device *device = watch->device;
    if (watch->count == MAX_LAPS)
        collect(watch);
    lap *next = &watch->laps[(watch->first + watch->count) % MAX_LAPS];
    bool is_timed = watch->count < MAX_LAPS && device->backend->stamp(device, stream, &next->start) == KJIT_OK;
    KJ_TRY(enqueue(user));
    watch->count += is_timed && device->backend->stamp(device, stream, &next->end) == KJIT_OK;
    return KJIT_OK;
}

kjit_status kj_stopwatch_time(kj_stopwatch *watch, void *stream, kj_enqueuer *enqueue, void *user)
{
    if (watch->device->backend->stamp) {
        pthread_mutex_lock(&watch->lock);
        kjit_status status = time_by_stamps(watch, kj_stream_or_own(watch->device, stream), enqueue, user);
        pthread_mutex_unlock(&watch->lock);
        return status;
    }
    double began_ms = kj_now_ms();
    KJ_TRY(enqueue(user));
    double ms = kj_now_ms() - began_ms;
    pthread_mutex_lock(&watch->lock);
    add(watch, ms);
    pthread_mutex_unlock(&watch->lock);
    return KJIT_OK;
}

kj_laps kj_stopwatch_read(kj_stopwatch *watch)
{
    pthread_mutex_lock(&watch->lock);
    collect(watch);
    kj_laps total = watch->total;
    pthread_mutex_unlock(&watch->lock);
    return total;
}
