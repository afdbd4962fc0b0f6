/* What a backend provides, and the insides of devices and programs that it shares with the generic code.
 *
 * The generic code checks names and limits, evaluates expressions, locks programs and orders runs. A backend only
 * talks to its driver, and never sees a null stream, a size of zero or an empty grid. */
#pragma once

#include "runtime/backlog.h"
#include "runtime/heap.h"

#include <pthread.h>
#include <stdatomic.h>

struct kj_device {
    const struct kj_backend *backend;
    size_t index;
    kj_facts facts;

    kj_backlog *backlog;
    kj_heap *heap;
    atomic_uint_fast64_t uploaded_bytes, downloaded_bytes;
    bool is_adopted; /* `context` is the caller's, and is there before `open` */

    /* Set by `open`. */
    void *context;
    void *stream;
    int64_t max_block[3];
    int64_t max_grid[3];
    bool compiles_at_launch;
};

/* The value of one kj_launch_arg. */
typedef struct kj_operand {
    kj_ptr memory;      /* a buffer: where the kernel's pointer points */
    size_t bytes;       /* a buffer: how far that is into the array. Local memory: its size */
    uint64_t bits;      /* a scalar: its first bytes hold the value. A texture or a sampler: its handle */
    kj_tensor_map *map; /* a tensor map: with the dims and strides of this run */
    char *packed;       /* a struct: its bytes for this run */
} kj_operand;

/* Memory of the program's own, which a step fills from a buffer. Every plan that shares the program shares this. */
typedef struct kj_target {
    void *memory;
    uint64_t handle;      /* of a texture, as a kernel takes it */
    kj_ptr prepared_from; /* the buffer that it is known to hold, if any */
} kj_target;

/* A step with its expressions worked out: the constant ones at load, and the others at each run. */
typedef struct kj_launch {
    const kj_step *step;
    void *kernel;
    int64_t static_shared_bytes;
    bool varies; /* some expression is not constant */
    size_t grid[3];
    kj_operand *operands; /* one for each of the step's arguments */
    kj_target target;
} kj_launch;

/* What a compiled kernel allows, which may be less than its device does. */
typedef struct kj_kernel_limits {
    int64_t max_block;
    int64_t required_block[3]; /* zeros if any will do */
    int64_t static_shared_bytes;
} kj_kernel_limits;

struct kj_program {
    kj_arena arena;
    kj_device *device;
    const kj_recipe *recipe;
    void *module;
    kj_blob image; /* for a backend whose driver can't give the binary back */
    atomic_bool is_warm;
    void *first_run; /* a fence, if the device compiles at launch; set before `is_warm`, and then left alone */

    /* Held while a run is queued. That keeps the steps of two runs apart, and clSetKernelArg needs it. */
    pthread_mutex_t lock;
    pthread_mutex_t preparation_lock; /* the same for the steps that prepare; taken first */
    kj_launch *launches;              /* one for each step */

    /* Runs of a program with targets take turns, under its lock. A graph may fill the targets at any time. */
    bool has_targets, is_in_graph;
    kj_turn turn;
};

typedef struct kj_backend {
    const char *name;

    /* `discover` loads the driver and counts its devices, which are numbered best first. It fails if there are none,
     * and `find_compiler` (null if drivers bring their own) if there is no compiler; both errors give the remedy.
     * `describe` finds in `units` the threads that were asked for, or 0. */
    kjit_status (*discover)(size_t *count);
    kjit_status (*find_compiler)(void);
    kjit_status (*describe)(size_t index, kj_facts *out);

    /* Finds the device of a caller's context, and may fill in a null one. Null if there is nothing to adopt. */
    kjit_status (*locate)(void **context, void *device, size_t *index);

    /* `close` also follows an `open` that failed. */
    kjit_status (*open)(kj_device *device);
    void (*close)(kj_device *device);

    /* Whether a stream of the caller's can take a run; null if any can. */
    kjit_status (*check_stream)(void *stream);
    bool (*is_capturing)(kj_device *device, void *stream); /* null if there are no graphs */

    /* A number that no other stream has while this one has work left, or 0 if the driver gives none. */
    uint64_t (*stream_id)(kj_device *device, void *stream);

    /* A fence is a point in a stream. `mark` makes one, or moves it, to the end of what is queued; `await` holds back
     * what is queued next until a fence is passed. Neither blocks the host. */
    kjit_status (*wait)(kj_device *device, void *stream);
    kjit_status (*time)(kj_device *device, kj_enqueuer *enqueue, void *user, double *out_ms);
    kjit_status (*mark)(kj_device *device, void *stream, void **fence);
    kjit_status (*await)(kj_device *device, void *stream, void *fence);
    void (*forget)(kj_device *device, void *fence);
    bool (*is_passed)(kj_device *device, void *fence, bool waits); /* also true if it never will be */

    /* A stamp is a fence that records when it is passed; these are null where work is done once it is queued.
     * `allow_stamps` readies the device's own stream for them. `between` is negative until `end` is passed. */
    kjit_status (*allow_stamps)(kj_device *device);
    kjit_status (*stamp)(kj_device *device, void *stream, void **stamp);
    kjit_status (*between)(kj_device *device, void *start, void *end, double *out_ms);

    /* Copies are only queued. `address` need only be right in its low seven bits. `pin` and `unpin` are null if the
     * device's memory is the host's. */
    bool frees_after_work; /* `free` need not wait for queued work */
    kjit_status (*alloc)(kj_device *device, size_t bytes, void **out);
    void (*free)(kj_device *device, void *base);
    kjit_status (*write)(kj_device *device, void *stream, kj_ptr to, const void *from, size_t bytes);
    kjit_status (*read)(kj_device *device, void *stream, void *to, kj_ptr from, size_t bytes);
    kjit_status (*fill)(kj_device *device, void *stream, kj_ptr to, uint8_t byte, size_t bytes);
    kjit_status (*copy)(kj_device *device, kj_ptr to, kj_ptr from, size_t bytes);
    uintptr_t (*address)(kj_ptr ptr);
    kjit_status (*pin)(kj_device *device, size_t bytes, kj_pinned *out);
    void (*unpin)(kj_device *device, kj_pinned memory);

    /* `load` makes the module from `binary`, or if that is null, from the source. `find_kernel` sets a launch's kernel
     * and checks its arguments. `unload` releases module, kernels and fences, however few of them were made. */
    kjit_status (*load)(kj_program *program, const kj_blob *binary);
    kjit_status (*find_kernel)(kj_program *program, kj_launch *launch, kj_kernel_limits *out);
    kjit_status (*launch)(kj_program *program, const kj_launch *launch, void *stream);
    kjit_status (*binary)(kj_program *program, kj_arena *arena, kj_blob *out);
    void (*unload)(kj_program *program);

    /* Null if the backend has no targets. `unload` releases what `open_target` made. */
    kjit_status (*open_target)(kj_program *program, kj_launch *launch);
    kjit_status (*fill_target)(kj_program *program, const kj_launch *launch, kj_ptr from, size_t bytes, void *stream);

    /* In place of `launch` and fences, for a backend that has no queue: binds a launch and runs it to its end. It
     * changes neither program nor launch, so the program is not locked. */
    kjit_status (*run)(const kj_program *program, const kj_launch *launch, const kj_bindings *bindings);

    /* Null if the driver does not tell. */
    kjit_status (*usage)(kj_program *program, const kj_launch *launch, kj_usage *out);
} kj_backend;

extern const kj_backend kj_cpu_backend;
extern const kj_backend kj_cuda_backend;
extern const kj_backend kj_opencl_backend;

/* turn.c: these go before and after the queueing of a run that takes a turn, under a lock of the caller's. */
kjit_status kj_turn_begin(kj_turn *turn, kj_device *device, void *stream);
kjit_status kj_turn_end(kj_turn *turn, kj_device *device, void *stream);

static inline void *kj_stream_or_own(const kj_device *device, void *stream)
{
    return stream ? stream : device->stream;
}

static inline bool kj_is_constant(const kj_expr *expr)
{
    return expr->kind == KJ_EXPR_CONSTANT;
}
