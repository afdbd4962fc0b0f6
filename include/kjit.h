/* kjit: kernels written, compiled and tuned for the exact problem at hand.
 *
 * Open a context on a device, create a plan from a spec, and run the plan:
 *
 *     kjit_open("device=auto", &ctx);
 *     kjit_plan_create(ctx, "gemm m=512 n=512 k=512", "effort=tune budget=10s", NULL, 0, &plan);
 *     kjit_arg args[] = {kjit_buf("a", a), kjit_buf("b", b), kjit_buf("c", c)};
 *     kjit_run(plan, args, 3, NULL);
 *
 * Specs and options are `key=value` words; quote a value that holds spaces. Null options mean none.
 * Every function may be called from any thread. None aborts, prints (unless KJIT_LOG is set), or leaves the locale
 * or a signal handler changed. Plans and buffers keep their context alive, so handles may be released in any order;
 * releasing a null handle does nothing. Handles do not survive `fork`. */
#ifndef KJIT_H
#define KJIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KJIT_VERSION "0.0.0"
#define KJIT_API __attribute__((visibility("default")))

typedef struct kjit_context kjit_context;
typedef struct kjit_buffer kjit_buffer;
typedef struct kjit_plan kjit_plan;

/* ---- Errors ---- */

typedef enum kjit_status {
    KJIT_OK = 0,
    KJIT_ERROR_INPUT = 1,       /* a bad spec, option, argument, template or file */
    KJIT_ERROR_COMPILE = 2,     /* the device's compiler refused the source */
    KJIT_ERROR_UNAVAILABLE = 3, /* a device, driver, compiler or the worker program is missing */
    KJIT_ERROR_DEVICE = 4,      /* the driver reported a failure */
    KJIT_ERROR_MEMORY = 5,      /* host or device memory ran out */
    KJIT_ERROR_STORE = 6,       /* the store could not be read or written */
    KJIT_ERROR_TUNING = 7,      /* no config could be verified */
    KJIT_ERROR_SYSTEM = 8       /* the operating system refused something */
} kjit_status;

/* The cause of this thread's latest failure. Valid until the thread's next call into kjit. */
KJIT_API const char *kjit_error(void);

/* The version of the library that is running, as KJIT_VERSION spells it. */
KJIT_API const char *kjit_version(void);

/* ---- Contexts: one device and one store ---- */

/* Options, each beating its environment variable:
 *   device=auto|opencl[:N]|cuda[:N]   KJIT_DEVICE; auto by default
 *   store=FILE                        KJIT_STORE; $XDG_CACHE_HOME/kjit/store.db by default */
KJIT_API kjit_status kjit_open(const char *options, kjit_context **out);
KJIT_API void kjit_close(kjit_context *ctx);

/* Waits for everything queued on `stream`: a CUstream, a cl_command_queue, or null for the context's own. */
KJIT_API kjit_status kjit_wait(kjit_context *ctx, void *stream);

/* Text keys: device, backend, model, store. Number keys: compiled (how many kernels this context has compiled).
 * Text lives as long as the context. */
KJIT_API kjit_status kjit_context_text(kjit_context *ctx, const char *key, const char **out);
KJIT_API kjit_status kjit_context_number(kjit_context *ctx, const char *key, double *out);

/* ---- Buffers: device memory ---- */

KJIT_API kjit_status kjit_buffer_create(kjit_context *ctx, size_t bytes, kjit_buffer **out);
KJIT_API void kjit_buffer_destroy(kjit_buffer *buffer);

/* Copies follow the runs already queued on the context's own stream, and are complete on return. */
KJIT_API kjit_status kjit_buffer_write(kjit_buffer *buffer, size_t offset_bytes, const void *from, size_t bytes);
KJIT_API kjit_status kjit_buffer_read(kjit_buffer *buffer, size_t offset_bytes, void *to, size_t bytes);

/* ---- Arguments: given by name, in any order ---- */

typedef enum kjit_arg_kind { KJIT_ARG_INT, KJIT_ARG_FLOAT, KJIT_ARG_BUFFER, KJIT_ARG_POINTER } kjit_arg_kind;

/* Make these with the functions below. */
typedef struct kjit_arg {
    const char *name;
    kjit_arg_kind kind;
    int64_t integer; /* the value, or an array's offset in bytes */
    double real;
    void *memory;
} kjit_arg;

static inline kjit_arg kjit_int(const char *name, int64_t value)
{
    kjit_arg arg = {name, KJIT_ARG_INT, value, 0, NULL};
    return arg;
}

static inline kjit_arg kjit_float(const char *name, double value)
{
    kjit_arg arg = {name, KJIT_ARG_FLOAT, 0, value, NULL};
    return arg;
}

static inline kjit_arg kjit_buf(const char *name, kjit_buffer *buffer)
{
    kjit_arg arg = {name, KJIT_ARG_BUFFER, 0, 0, buffer};
    return arg;
}

/* The caller's own memory on the context's device: a CUDA device pointer or a cl_mem. */
static inline kjit_arg kjit_ptr(const char *name, const void *memory)
{
    kjit_arg arg = {name, KJIT_ARG_POINTER, 0, 0, (void *)memory};
    return arg;
}

/* The same array, starting `offset_bytes` further in. */
static inline kjit_arg kjit_offset(kjit_arg array, size_t offset_bytes)
{
    array.integer += (int64_t)offset_bytes;
    return array;
}

/* ---- Plans: one problem, ready to run ---- */

/* `spec` is an op's name, or the path of a .cl or .cu template, followed by its keys. Options:
 *   effort=instant   KJIT_EFFORT; the store's winner, or else the default config. Compiles at most one config.
 *   effort=tune      searches first, unless the store already holds as much effort as these ask for:
 *   budget=30s       the time that the search may take (ms, s, m or h)
 *   evals=N          the number of distinct configs to try
 *   seed=N           seeds the search
 *   deadline=10s     how long one run of a candidate may take before it counts as hung
 * No op takes constant arguments, so `constant_count` must be 0. */
KJIT_API kjit_status kjit_plan_create(kjit_context *ctx, const char *spec, const char *options,
                                      const kjit_arg *constants, size_t constant_count, kjit_plan **out);

/* PoCL finishes compiling at a plan's first run, so on it, this is when a new binary goes to the store. */
KJIT_API void kjit_plan_destroy(kjit_plan *plan);

/* Queues one run on `stream` (as for kjit_wait) and returns. Every array must be given, aligned as the spec's `align`
 * key says (16 bytes by default); a scalar that is left out has the spec's value. */
KJIT_API kjit_status kjit_run(kjit_plan *plan, const kjit_arg *args, size_t arg_count, void *stream);

/* Text keys: problem, origin (winner; nearest, for a stale winner; or default), config, source.
 * Number keys: flops, bytes, workspace_bytes, and bytes.NAME (the size of the array NAME).
 * Text lives as long as the plan. */
KJIT_API kjit_status kjit_plan_text(kjit_plan *plan, const char *key, const char **out);
KJIT_API kjit_status kjit_plan_number(kjit_plan *plan, const char *key, double *out);

#ifdef __cplusplus
}
#endif

#endif
