/* The processor as a device: its facts, and memory that is the host's own. Nothing is queued, so nothing waits. */
#include "base/clock.h"
#include "runtime/cpu/common.h"
#include "runtime/cpu/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_BLOCK = 64 }; /* a block's threads run one after another */

/* ---- Facts ---- */

static kjit_status discover(size_t *count)
{
    const kj_cpu_target *target;
    KJ_TRY(kj_cpu_find_target(&target));
    *count = 1;
    return KJIT_OK;
}

static kjit_status find_compiler(void)
{
    KJ_SCRATCH(scratch);
    return kj_cpu_find_compiler(&scratch, &(kj_cpu_compiler){0});
}

/* What is fastest depends on the instructions and the threads as much as on the processor. */
static kjit_status name_model(kj_facts *facts)
{
    KJ_SCRATCH(scratch);
    kj_text model = {.arena = &scratch};
    kj_cpu_add_model(&model);
    kj_text_add(&model, ", %s, %" PRId64 " thread%s", facts->target, facts->units, facts->units == 1 ? "" : "s");
    KJ_NEED(kj_text_string(&model));
    snprintf(facts->model, sizeof facts->model, "%s", model.data);
    return KJIT_OK;
}

static kjit_status describe(size_t index, kj_facts *out)
{
    (void)index;
    KJ_SCRATCH(scratch);
    const kj_cpu_target *target;
    kj_cpu_compiler compiler;
    KJ_TRY(kj_cpu_find_target(&target));
    if (!out->units)
        KJ_TRY(kj_cpu_default_threads(&out->units));
    kjit_status status = kj_cpu_find_compiler(&scratch, &compiler);
    if (status != KJIT_OK && status != KJIT_ERROR_UNAVAILABLE)
        return status;

    snprintf(out->device, sizeof out->device, "cpu");
    snprintf(out->compiler, sizeof out->compiler, "%s", status == KJIT_OK ? compiler.build : "");
    snprintf(out->driver, sizeof out->driver, KJ_CPU_ABI);
    snprintf(out->target, sizeof out->target, "%s", target->name);
    out->language = KJ_C;
    out->is_cpu = out->has_f64 = true;
    out->max_block = MAX_BLOCK;
    out->vector_bytes = target->vector_bytes;
    out->cache_bytes = kj_cpu_cache_bytes();
    out->memory_bytes = (int64_t)kj_cpu_memory_bytes("");
    return name_model(out);
}

/* ---- Opening ---- */

static kjit_status open_device(kj_device *device)
{
    for (size_t i = 0; i < 3; i++) { /* the dialect's blocks and grids have one dimension */
        device->max_block[i] = i ? 1 : MAX_BLOCK;
        device->max_grid[i] = i ? 1 : INT64_MAX / 2;
    }
    kj_cpu *cpu;
    KJ_NEED(device->context = cpu = calloc(1, sizeof *cpu));
    KJ_TRY(kj_cpu_find_target(&cpu->target));
    kjit_status status = kj_cpu_find_compiler(&cpu->arena, &cpu->compiler);
    if (status == KJIT_ERROR_UNAVAILABLE)
        KJ_NEED(cpu->why_no_compiler = kj_copy_text(&cpu->arena, kjit_error()));
    else
        KJ_TRY(status);
    return kj_pool_create(device->facts.units, &cpu->pool);
}

static void close_device(kj_device *device)
{
    kj_cpu *cpu = device->context;
    if (!cpu)
        return;
    kj_pool_free(cpu->pool);
    kj_arena_free(&cpu->arena);
    free(cpu);
}

/* ---- Streams ---- */

static kjit_status refuse_stream(void *stream)
{
    (void)stream;
    return KJ_BAD_INPUT("device 'cpu' has no streams, and a run is done when it returns: give a null stream");
}

static kjit_status wait_for(kj_device *device, void *stream)
{
    (void)device, (void)stream;
    return KJIT_OK;
}

static kjit_status time_work(kj_device *device, kj_enqueuer *enqueue, void *user, double *out_ms)
{
    (void)device;
    double start_ms = kj_now_ms();
    KJ_TRY(enqueue(user));
    *out_ms = kj_now_ms() - start_ms;
    return KJIT_OK;
}

/* ---- Memory ---- */

static kjit_status alloc_memory(kj_device *device, size_t bytes, void **out)
{
    if (bytes > (size_t)device->facts.memory_bytes) /* which the system may promise, and then kill for */
        return KJ_FAIL(KJIT_ERROR_MEMORY, "the machine has %" PRId64 " bytes", device->facts.memory_bytes);
    KJ_NEED(*out = kj_allocate_array(KJ_WORKSPACE_ALIGN_BYTES, bytes));
    return KJIT_OK;
}

static void free_memory(kj_device *device, void *base)
{
    (void)device;
    free(base);
}

static kjit_status copy_memory(kj_device *device, kj_ptr to, kj_ptr from, size_t bytes)
{
    (void)device;
    memmove(kj_host_pointer(to), kj_host_pointer(from), bytes);
    return KJIT_OK;
}

static kjit_status write_memory(kj_device *device, void *stream, kj_ptr to, const void *from, size_t bytes)
{
    (void)stream;
    return copy_memory(device, to, (kj_ptr){.base = (void *)from}, bytes);
}

static kjit_status read_memory(kj_device *device, void *stream, void *to, kj_ptr from, size_t bytes)
{
    (void)stream;
    return copy_memory(device, (kj_ptr){.base = to}, from, bytes);
}

static kjit_status fill_memory(kj_device *device, void *stream, kj_ptr to, uint8_t byte, size_t bytes)
{
    (void)device, (void)stream;
    memset(kj_host_pointer(to), byte, bytes);
    return KJIT_OK;
}

static uintptr_t address(kj_ptr ptr)
{
    return (uintptr_t)kj_host_pointer(ptr);
}

const kj_backend kj_cpu_backend = {
    .name = "cpu",
    .discover = discover,
    .find_compiler = find_compiler,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .check_stream = refuse_stream,
    .wait = wait_for,
    .time = time_work,
    .alloc = alloc_memory,
    .free = free_memory,
    .write = write_memory,
    .read = read_memory,
    .fill = fill_memory,
    .copy = copy_memory,
    .address = address,
    .load = kj_cpu_load,
    .find_kernel = kj_cpu_find_kernel,
    .run = kj_cpu_run,
    .binary = kj_cpu_binary,
    .unload = kj_cpu_unload,
};
