/* Devices, their memory, and programs: recipes made runnable. Drivers are opened at run time, on first use.
 *
 * Everything here is thread-safe. A `stream` is the backend's native one; null means the device's own. */
#pragma once

#include "base/recipe.h"

#include <pthread.h>

typedef struct kj_device kj_device;
typedef struct kj_program kj_program;

/* ---- Devices ---- */

/* Something that keeps a backend from working in full, and the remedy. */
typedef struct kj_lack {
    const char *backend;
    const char *message;
} kj_lack;

typedef struct kj_inventory {
    KJ_LIST(kj_facts) devices; /* in the order that `auto` prefers them */
    KJ_LIST(kj_lack) lacks;
} kj_inventory;

kjit_status kj_take_inventory(kj_arena *arena, kj_inventory *out);

/* `name` is auto, cpu, opencl[:N] or cuda[:N]; any other is bad input. `auto` takes CUDA, then an OpenCL GPU, then
 * `cpu` if it has a compiler, then an OpenCL CPU, and if there is none, says what each backend lacks. A device asked
 * for by name never falls back. */
kjit_status kj_device_open(const char *name, kj_device **out);

/* The same, but if the device is `cpu` it gets so many threads. 0 leaves that to KJIT_THREADS, or else the machine.
 * kj_parse_threads reads such a count, which its error calls `what`. */
kjit_status kj_device_open_threads(const char *name, int64_t threads, kj_device **out);
kjit_status kj_parse_threads(const char *what, const char *text, int64_t *out);

/* Opens the device of a caller's CUcontext (null for the thread's current one), or of a cl_context and one of its
 * cl_device_ids (null for its first), in that context. Its name is the one by which another process would open it. */
kjit_status kj_device_adopt(kj_language language, void *context, void *device, kj_device **out);

void kj_device_close(kj_device *device);
const kj_facts *kj_device_facts(const kj_device *device);

kjit_status kj_device_wait(kj_device *device, void *stream);

/* Whether work queued on `stream` goes into a CUDA graph. Nothing else here disturbs a capture, on any thread. */
bool kj_device_is_capturing(kj_device *device, void *stream);

/* Calls `enqueue`, which queues work on the device's own stream, and gives the time that the work took to finish.
 * On CUDA the work starts when all of it is queued, so the host's pace is not measured, unless `enqueue` waits for the
 * device or queues so many steps that the driver does. */
enum { KJ_MAX_TIMED_STEPS = 256 }; /* well within a stream's queue, which holds about a thousand launches */
typedef kjit_status kj_enqueuer(void *user);
kjit_status kj_device_time(kj_device *device, kj_enqueuer *enqueue, void *user, double *out_ms);

/* ---- Memory ---- */

/* A cl_mem, a CUDA device pointer or a host pointer, and an offset from it. */
typedef struct kj_ptr {
    void *base;
    size_t offset_bytes;
} kj_ptr;

static inline kj_ptr kj_ptr_add(kj_ptr ptr, size_t bytes)
{
    return (kj_ptr){ptr.base, ptr.offset_bytes + bytes};
}

/* Zero bytes is a valid size everywhere. Freed memory outlasts all that was queued through this header, on any stream.
 * It goes to a pool, which is emptied before an allocation fails; what is released goes straight to the driver. */
kjit_status kj_device_alloc(kj_device *device, size_t bytes, kj_ptr *out);
void kj_device_free(kj_device *device, kj_ptr memory);
void kj_device_release(kj_device *device, kj_ptr memory);

/* Before other threads use the device. The limit starts at 0. */
void kj_device_limit_pool(kj_device *device, size_t bytes);

/* Empties the pool, once the work that may use it is done. False if it was empty. */
bool kj_device_trim(kj_device *device);

typedef struct kj_memory_use {
    size_t used_bytes, peak_bytes, pooled_bytes; /* the first two leave out the pool */
    int64_t pool_hits;
} kj_memory_use;

kj_memory_use kj_device_memory_use(kj_device *device);

/* Host memory that the device can copy by itself. Unpinning frees it, after waiting for queued work. */
typedef struct kj_pinned {
    void *data, *handle;
} kj_pinned;

kjit_status kj_device_pin(kj_device *device, size_t bytes, kj_pinned *out);
void kj_device_unpin(kj_device *device, kj_pinned memory);

/* Queue a copy. Unless the host's memory is pinned, the driver may wait for it. */
kjit_status kj_device_upload(kj_device *device, void *stream, kj_ptr to, const void *from, size_t bytes);
kjit_status kj_device_download(kj_device *device, void *stream, void *to, kj_ptr from, size_t bytes);

/* All that was copied from and to the host. */
typedef struct kj_traffic {
    uint64_t uploaded_bytes, downloaded_bytes;
} kj_traffic;

kj_traffic kj_device_traffic(const kj_device *device);

/* On the device's own stream. Reads and writes are complete on return; fills and copies are only queued. */
kjit_status kj_device_write(kj_device *device, kj_ptr to, const void *from, size_t bytes);
kjit_status kj_device_read(kj_device *device, void *to, kj_ptr from, size_t bytes);
kjit_status kj_device_fill(kj_device *device, kj_ptr to, uint8_t byte, size_t bytes);
kjit_status kj_device_copy(kj_device *device, kj_ptr to, kj_ptr from, size_t bytes);

/* Whether the address that a kernel will see is a multiple of `bytes`, a power of two up to 128. */
bool kj_device_is_aligned(const kj_device *device, kj_ptr ptr, size_t bytes);

/* ---- Programs ---- */

/* Both check the recipe's launches against the kernels: names, arguments, and the limits on blocks and shared memory.
 * The recipe must outlive the program. A compiler's refusal is KJIT_ERROR_COMPILE; its message starts with the
 * FILE:LINE: of the first error. `binary` must be whole (some drivers crash otherwise), so check its checksum first. */
kjit_status kj_program_build(kj_device *device, const kj_recipe *recipe, kj_program **out);
kjit_status kj_program_load(kj_device *device, const kj_recipe *recipe, kj_blob binary, kj_program **out);
void kj_program_free(kj_program *program);
const kj_recipe *kj_program_recipe(const kj_program *program);

/* What the kernel of one launch takes of a GPU. */
typedef struct kj_usage {
    const char *kernel;
    int64_t registers, local_bytes; /* of a thread. Local memory holds spills, and arrays indexed at run time */
    int64_t threads, shared_bytes;  /* of a block */
    int64_t resident_blocks;        /* that one multiprocessor holds at once */
    int64_t unit_threads;           /* the most that it could hold */
} kj_usage;

typedef KJ_LIST(kj_usage) kj_usages;

/* One for each launch of the recipe; none on OpenCL, whose drivers do not tell. */
kjit_status kj_program_usage(kj_program *program, kj_arena *arena, kj_usages *out);

/* One entry for each of the recipe's buffers, and for each of its variables and locals. */
typedef struct kj_bindings {
    kj_ptr buffers[KJ_MAX_BUFFERS];
    kj_value variables[KJ_MAX_VARIABLES];
    size_t late_bytes[KJ_MAX_BUFFERS]; /* of the buffers that are late */
} kj_bindings;

static inline size_t kj_bound_bytes(const kj_recipe *recipe, const kj_bindings *bindings, size_t buffer)
{
    return recipe->buffers.items[buffer].is_late ? bindings->late_bytes[buffer] : recipe->buffers.items[buffer].bytes;
}

/* Gives memory for one of the recipe's late buffers. It stays the provider's. */
typedef kjit_status kj_provider(void *user, size_t buffer, size_t bytes, kj_ptr *out);

/* Takes the steps that prepare, on the device's own stream, and waits for them. They use only the constant arguments
 * and the buffers that are prepared or temporary. Completes `bindings` with the late buffers and the locals, which runs
 * need. A check that fails is bad input. */
kjit_status kj_program_prepare(kj_program *program, kj_bindings *bindings, kj_provider *provide, void *user);

/* What a preparation has left, in memory of its own. */
typedef struct kj_prepared {
    kj_bindings bindings; /* of the prepared buffers and the locals */
    kj_ptr memory;        /* of the buffers that are not late */
    size_t bytes;
    double ms;
} kj_prepared;

/* `constants` has the constant arguments. Even after a failure, `out` is to be closed. */
kjit_status kj_prepared_open(kj_program *program, const kj_bindings *constants, kj_prepared *out);
void kj_prepared_close(kj_prepared *prepared, kj_program *program);

/* Completes a run's bindings with it. */
static inline void kj_prepared_bind(const kj_prepared *prepared, const kj_recipe *recipe, size_t argument_count,
                                    kj_bindings *out)
{
    for (size_t i = argument_count; i < recipe->buffers.count; i++) {
        if (recipe->buffers.items[i].role == KJ_PREPARED) {
            out->buffers[i] = prepared->bindings.buffers[i];
            out->late_bytes[i] = prepared->bindings.late_bytes[i];
        }
    }
    for (size_t i = recipe->variables.count; i < recipe->variables.count + recipe->locals.count; i++)
        out->variables[i] = prepared->bindings.variables[i];
}

/* Queues the recipe's other steps. */
kjit_status kj_program_run(kj_program *program, const kj_bindings *bindings, void *stream);

/* Runs that take the same turn never overlap, whatever their programs and streams, so they may share a workspace. */
typedef struct kj_turn {
    pthread_mutex_t lock; /* all that needs initialising */
    void *last_run;       /* a fence */
    bool was_own;         /* the latest run was on the device's own stream */
} kj_turn;

kjit_status kj_turn_run(kj_turn *turn, kj_program *program, const kj_bindings *bindings, void *stream);
void kj_turn_close(kj_turn *turn, kj_device *device);

/* Some drivers (PoCL) finish compiling at a kernel's first launch, and a binary holds only what was compiled before it
 * was first asked for. This says whether the program's binary is worth keeping yet. */
bool kj_program_is_warm(const kj_program *program);

/* What kj_program_load takes. Waits for the first run, if one is queued. */
kjit_status kj_program_binary(kj_program *program, kj_arena *arena, kj_blob *out);

/* What `binary`, which must be whole, calls the kernel or the variable of a step that has one. Null if memory ran out.
 */
const char *kj_step_symbol(kj_arena *arena, const kj_recipe *recipe, const kj_step *step, kj_blob binary);

/* ---- Stopwatches: the device's time for queued work, added up with no wait for it ---- */

typedef struct kj_stopwatch kj_stopwatch;

typedef struct kj_laps {
    int64_t count;
    double ms;
} kj_laps;

/* Before any work is queued on the device's own stream. */
kjit_status kj_device_allow_stopwatches(kj_device *device);

kjit_status kj_stopwatch_open(kj_device *device, kj_stopwatch **out);
void kj_stopwatch_close(kj_stopwatch *watch);

/* Calls `enqueue`, which queues work on `stream`. The work is left untimed if a thousand laps are unfinished, or the
 * stream is an OpenCL queue that does not profile. */
kjit_status kj_stopwatch_time(kj_stopwatch *watch, void *stream, kj_enqueuer *enqueue, void *user);

/* The laps that the device has finished. */
kj_laps kj_stopwatch_read(kj_stopwatch *watch);

/* ---- Compiling for a CUDA architecture, with no device or driver ---- */

/* The facts of a typical GPU of `arch`, such as "sm_90a". Needs no compiler. */
kjit_status kj_arch_facts(const char *arch, kj_facts *out);

/* NVRTC's exact build, as a device's facts have it. */
kjit_status kj_cuda_compiler(const char **out);

typedef enum kj_cuda_output { KJ_PTX, KJ_CUBIN } kj_cuda_output;

/* Compiles through NVRTC for `facts->target`. PTX comes without its terminating zero. */
kjit_status kj_cuda_compile(kj_arena *arena, const kj_recipe *recipe, const kj_facts *facts, kj_cuda_output output,
                            kj_blob *out);
