/* Freed memory waits in the pool with a ticket for the work that may still use it, and is given out again only once
 * that is finished, since its next owner may use it on any stream. */
#include "runtime/backend.h"

#include <search.h>
#include <stdlib.h>

enum {
    MAX_POOLED_BLOCKS = 256, /* keeps the search short */
    MAX_WASTE_SHARE = 4,     /* a block serves a request that it exceeds by up to a quarter */
};

typedef struct block {
    void *base;
    size_t bytes;
    kj_ticket ticket;
    struct block *newer;
} block;

struct kj_heap {
    pthread_mutex_t lock;
    void *in_use;  /* a tree of blocks, by base */
    block *oldest; /* of the pool */
    size_t pooled_blocks, limit_bytes;
    kj_memory_use use;
};

static int compare_bases(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const block *)a)->base, right = (uintptr_t)((const block *)b)->base;
    return (left > right) - (left < right);
}

kjit_status kj_heap_open(kj_device *device)
{
    KJ_NEED(device->heap = malloc(sizeof *device->heap));
    *device->heap = (kj_heap){.lock = PTHREAD_MUTEX_INITIALIZER};
    return KJIT_OK;
}

void kj_heap_close(kj_device *device)
{
    if (!device->heap)
        return;
    kj_device_trim(device);
    tdestroy(device->heap->in_use, free);
    pthread_mutex_destroy(&device->heap->lock);
    free(device->heap);
}

/* ---- The pool ---- */

static block *unlink_block(kj_heap *heap, block **link)
{
    block *taken = *link;
    *link = taken->newer;
    heap->pooled_blocks--;
    heap->use.pooled_bytes -= taken->bytes;
    return taken;
}

static block *take_pooled(kj_device *device, size_t bytes)
{
    kj_heap *heap = device->heap;
    kj_ticket finished = kj_backlog_finished(device);
    pthread_mutex_lock(&heap->lock);
    block **best = NULL;
    for (block **link = &heap->oldest; *link; link = &(*link)->newer) {
        const block *each = *link;
        bool fits = each->bytes >= bytes && each->bytes - bytes <= bytes / MAX_WASTE_SHARE;
        if (fits && each->ticket <= finished && (!best || each->bytes <= (*best)->bytes))
            best = link;
    }
    block *taken = best ? unlink_block(heap, best) : NULL;
    heap->use.pool_hits += taken != NULL;
    pthread_mutex_unlock(&heap->lock);
    return taken;
}

/* Called without the lock, since it may wait. */
static void release(kj_device *device, block *gone, bool waits)
{
    if (waits)
        kj_backlog_wait(device, gone->ticket);
    device->backend->free(device, gone->base);
    free(gone);
}

/* Releases the oldest blocks until the pool is within its limits, or with `is_trim`, empty. */
static bool shrink(kj_device *device, bool is_trim)
{
    kj_heap *heap = device->heap;
    for (bool has_released = false;; has_released = true) {
        pthread_mutex_lock(&heap->lock);
        bool is_over = is_trim || heap->use.pooled_bytes > heap->limit_bytes || heap->pooled_blocks > MAX_POOLED_BLOCKS;
        block *gone = is_over && heap->oldest ? unlink_block(heap, &heap->oldest) : NULL;
        pthread_mutex_unlock(&heap->lock);
        if (!gone)
            return has_released;
        release(device, gone, is_trim || !device->backend->frees_after_work);
    }
}

bool kj_device_trim(kj_device *device)
{
    return shrink(device, true);
}

void kj_device_limit_pool(kj_device *device, size_t bytes)
{
    device->heap->limit_bytes = bytes;
}

kj_memory_use kj_device_memory_use(kj_device *device)
{
    pthread_mutex_lock(&device->heap->lock);
    kj_memory_use use = device->heap->use;
    pthread_mutex_unlock(&device->heap->lock);
    return use;
}

/* ---- Allocating and freeing ---- */

static kjit_status make_block(kj_device *device, size_t bytes, block **out)
{
    block *made;
    KJ_NEED(made = malloc(sizeof *made));
    *made = (block){.bytes = bytes};
    kjit_status status = device->backend->alloc(device, bytes, &made->base);
    if (status == KJIT_ERROR_MEMORY && kj_device_trim(device)) {
        kj_log("memory: emptied the pool to make room for %zu bytes", bytes);
        status = device->backend->alloc(device, bytes, &made->base);
    }
    if (status == KJIT_OK)
        *out = made;
    else
        free(made);
    return status;
}

static kjit_status allocate(kj_device *device, size_t bytes, void **out)
{
    kj_heap *heap = device->heap;
    block *given = take_pooled(device, bytes);
    if (!given)
        KJ_TRY(make_block(device, bytes, &given));

    pthread_mutex_lock(&heap->lock);
    bool is_listed = tsearch(given, &heap->in_use, compare_bases) != NULL;
    heap->use.used_bytes += is_listed ? given->bytes : 0;
    if (heap->use.used_bytes > heap->use.peak_bytes)
        heap->use.peak_bytes = heap->use.used_bytes;
    pthread_mutex_unlock(&heap->lock);

    if (!is_listed)
        release(device, given, false);
    KJ_NEED(is_listed);
    *out = given->base;
    return KJIT_OK;
}

kjit_status kj_device_alloc(kj_device *device, size_t bytes, kj_ptr *out)
{
    *out = (kj_ptr){0};
    kjit_status status = allocate(device, bytes ? bytes : 1, &out->base);
    if (status != KJIT_OK)
        return KJ_FAIL(status, "cannot allocate %zu bytes on %s: %s", bytes, device->facts.device, kjit_error());
    return KJIT_OK;
}

static void give_back(kj_device *device, void *base, bool may_pool)
{
    if (!base)
        return;
    kj_heap *heap = device->heap;
    kj_ticket ticket = kj_backlog_ticket(device);

    pthread_mutex_lock(&heap->lock);
    block *freed = *(block **)tfind(&(block){.base = base}, &heap->in_use, compare_bases), **end = &heap->oldest;
    tdelete(freed, &heap->in_use, compare_bases);
    *freed = (block){.base = base, .bytes = freed->bytes, .ticket = ticket};
    heap->use.used_bytes -= freed->bytes;
    bool is_pooled = may_pool && freed->bytes <= heap->limit_bytes;
    if (is_pooled) {
        while (*end)
            end = &(*end)->newer;
        *end = freed;
        heap->pooled_blocks++;
        heap->use.pooled_bytes += freed->bytes;
    }
    pthread_mutex_unlock(&heap->lock);

    if (is_pooled)
        shrink(device, false);
    else
        release(device, freed, !device->backend->frees_after_work);
}

void kj_device_free(kj_device *device, kj_ptr memory)
{
    give_back(device, memory.base, true);
}

void kj_device_release(kj_device *device, kj_ptr memory)
{
    give_back(device, memory.base, false);
}
