/* Finding and opening devices by name, or in a caller's context. */
#include "runtime/backend.h"

#include <stdio.h>
#include <stdlib.h>

/* In the order that `auto` looks at them. */
static const kj_backend *const backends[] = {&kj_cuda_backend, &kj_opencl_backend, &kj_cpu_backend};
enum { BACKEND_COUNT = sizeof backends / sizeof(const kj_backend *) };

static kjit_status describe(const kj_backend *backend, size_t index, int64_t threads, kj_facts *out)
{
    *out = (kj_facts){.units = threads};
    snprintf(out->device, sizeof out->device, "%s:%zu", backend->name, index);
    snprintf(out->backend, sizeof out->backend, "%s", backend->name);
    return backend->describe(index, out);
}

/* `cpu` goes before OpenCL on the same processor. With no compiler it is not offered, but opens by name. */
static bool goes_before(const kj_facts *later, const kj_facts *earlier)
{
    return later->language == KJ_C && earlier->is_cpu;
}

static bool is_offered(const kj_facts *facts)
{
    return facts->language != KJ_C || *facts->compiler;
}

/* ---- Inventory ---- */

/* Keeps the last error as a lack. */
static kjit_status add_lack(kj_arena *arena, const kj_backend *backend, kj_inventory *inventory)
{
    kj_lack lack = {backend->name, kj_copy_text(arena, kjit_error())};
    KJ_NEED(lack.message && KJ_PUSH(arena, &inventory->lacks, lack));
    return KJIT_OK;
}

static kjit_status add_device(kj_arena *arena, const kj_facts *facts, kj_inventory *inventory)
{
    KJ_NEED(KJ_PUSH(arena, &inventory->devices, *facts));
    kj_facts *place = &inventory->devices.items[inventory->devices.count - 1];
    for (; place > inventory->devices.items && goes_before(facts, place - 1); place--)
        *place = place[-1];
    *place = *facts;
    return KJIT_OK;
}

static kjit_status survey(kj_arena *arena, const kj_backend *backend, kj_inventory *inventory)
{
    size_t count = 0;
    if (backend->discover(&count) != KJIT_OK)
        KJ_TRY(add_lack(arena, backend, inventory));
    if (backend->find_compiler && backend->find_compiler() != KJIT_OK)
        KJ_TRY(add_lack(arena, backend, inventory));

    for (size_t i = 0; i < count; i++) {
        kj_facts facts;
        if (describe(backend, i, 0, &facts) != KJIT_OK)
            KJ_TRY(add_lack(arena, backend, inventory));
        else if (is_offered(&facts))
            KJ_TRY(add_device(arena, &facts, inventory));
    }
    return KJIT_OK;
}

kjit_status kj_take_inventory(kj_arena *arena, kj_inventory *out)
{
    *out = (kj_inventory){0};
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        KJ_TRY(survey(arena, backends[i], out));
    return KJIT_OK;
}

/* ---- Opening ---- */

static kjit_status open_parts(kj_device *device)
{
    KJ_TRY(device->backend->open(device));
    KJ_TRY(kj_backlog_open(device));
    return kj_heap_open(device);
}

/* `context` is the caller's, or null. */
static kjit_status open_device(const kj_backend *backend, size_t index, int64_t threads, void *context, kj_device **out)
{
    kj_facts facts;
    KJ_TRY(describe(backend, index, threads, &facts));

    kj_device *device;
    KJ_NEED(device = malloc(sizeof *device));
    *device =
        (kj_device){.backend = backend, .index = index, .facts = facts, .is_adopted = context, .context = context};
    kjit_status status = open_parts(device);
    if (status != KJIT_OK) {
        kj_set_error("cannot open device '%s': %s", facts.device, kjit_error());
        kj_device_close(device);
        return status;
    }
    *out = device;
    return KJIT_OK;
}

static kjit_status explain_no_device(void)
{
    KJ_SCRATCH(scratch);
    kj_inventory inventory;
    KJ_TRY(kj_take_inventory(&scratch, &inventory));

    kj_text lacks = {.arena = &scratch};
    KJ_EACH (lack, inventory.lacks)
        kj_text_add(&lacks, "\n  %s: %s", lack->backend, lack->message);
    KJ_NEED(kj_text_string(&lacks));
    return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "no device was found:%s", kj_text_string(&lacks));
}

static kjit_status open_best(int64_t threads, kj_device **out)
{
    const kj_backend *best = NULL;
    kj_facts best_facts = {0}, facts;
    for (size_t i = 0, count; i < BACKEND_COUNT && (!best || best_facts.is_cpu); i++) {
        if (backends[i]->discover(&count) != KJIT_OK)
            continue;
        KJ_TRY(describe(backends[i], 0, threads, &facts));
        if (is_offered(&facts) && (!best || goes_before(&facts, &best_facts))) {
            best = backends[i];
            best_facts = facts;
        }
    }
    return best ? open_device(best, 0, threads, NULL, out) : explain_no_device();
}

/* Whether `name` is BACKEND or BACKEND:N. */
static bool names_backend(const char *name, const kj_backend *backend, int64_t *index)
{
    if (!kj_starts_with(name, backend->name))
        return false;
    const char *rest = name + strlen(backend->name);
    *index = 0;
    return !*rest || (*rest == ':' && kj_parse_int(rest + 1, index) && *index >= 0);
}

static kjit_status open_numbered(const char *name, const kj_backend *backend, size_t index, int64_t threads,
                                 kj_device **out)
{
    size_t count;
    kjit_status status = backend->discover(&count);
    if (status != KJIT_OK)
        return KJ_FAIL(status, "device '%s' is not available: %s", name, kjit_error());
    if (index >= count)
        return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "there is no device '%s': the last one is %s:%zu", name, backend->name,
                       count - 1);
    return open_device(backend, index, threads, NULL, out);
}

kjit_status kj_device_open(const char *name, kj_device **out)
{
    return kj_device_open_threads(name, 0, out);
}

kjit_status kj_device_open_threads(const char *name, int64_t threads, kj_device **out)
{
    *out = NULL;
    if (kj_same(name, "auto"))
        return open_best(threads, out);
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        int64_t index;
        if (names_backend(name, backends[i], &index))
            return open_numbered(name, backends[i], (size_t)index, threads, out);
    }
    return KJ_BAD_INPUT("unknown device '%s' (expected auto, cpu, opencl[:N] or cuda[:N])", name);
}

kjit_status kj_device_adopt(kj_language language, void *context, void *device, kj_device **out)
{
    const kj_backend *backend = language == KJ_CUDA ? &kj_cuda_backend : &kj_opencl_backend;
    size_t count, index;
    *out = NULL;
    KJ_TRY(backend->discover(&count));
    KJ_TRY(backend->locate(&context, device, &index));
    return open_device(backend, index, 0, context, out);
}

void kj_device_close(kj_device *device)
{
    if (!device)
        return;
    kj_heap_close(device);
    kj_backlog_close(device);
    device->backend->close(device);
    free(device);
}

const kj_facts *kj_device_facts(const kj_device *device)
{
    return &device->facts;
}

/* ---- Streams and memory ---- */

kjit_status kj_device_wait(kj_device *device, void *stream)
{
    if (!stream || stream == device->stream)
        return kj_backlog_wait_for_own(device);
    if (kj_device_is_capturing(device, stream)) /* the driver would refuse too, but spoil the capture */
        return KJ_BAD_INPUT("the stream is capturing a graph, so there is nothing to wait for: end the capture first");
    return device->backend->wait(device, stream);
}

bool kj_device_is_capturing(kj_device *device, void *stream)
{
    return stream && device->backend->is_capturing && device->backend->is_capturing(device, stream);
}

kjit_status kj_device_time(kj_device *device, kj_enqueuer *enqueue, void *user, double *out_ms)
{
    return device->backend->time(device, enqueue, user, out_ms);
}

bool kj_device_is_aligned(const kj_device *device, kj_ptr ptr, size_t bytes)
{
    return (device->backend->address(ptr) & (bytes - 1)) == 0;
}
