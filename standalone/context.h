/* Contexts, and finding the kernel for a call's sizes on one. */
#pragma once

#include "standalone/steps.h"

struct exported_context {
    kj_device *device;
    pthread_mutex_t lock; /* held to load and to prepare */
    uint64_t preparations;
    _Atomic(kj_program *) programs[]; /* for each problem: null until it is asked for */
};

static kj_program kj_unserved; /* stands for a problem that has no kernel for the device */

const char *exported_error(void)
{
    return kj_last_error;
}

/* Leaves a device that is all zeros. */
static kjit_status kj_new_context(size_t device_bytes, exported_context **out)
{
    if (!out)
        return KJ_BAD_INPUT("'out' is null");
    exported_context *ctx = *out = calloc(1, sizeof *ctx + exported_kj_totals.problems * sizeof *ctx->programs);
    if (ctx && !(ctx->device = calloc(1, device_bytes))) {
        free(ctx);
        *out = NULL;
    }
    KJ_NEED(*out);
    pthread_mutex_init(&(*out)->lock, NULL);
    return KJIT_OK;
}

/* Ends exported_open, given the outcome of opening the device. */
static kjit_status kj_opened(kjit_status status, exported_context **out)
{
    if (status != KJIT_OK) {
        exported_close(*out);
        *out = NULL;
    }
    return status;
}

static void kj_free_prepared(kj_prepared *first)
{
    for (kj_prepared *next; first; first = next) {
        next = first->next;
        if (first->memory)
            kj_release(first->memory);
        for (size_t i = 0; i < KJ_MAX_BUFFERS; i++)
            if (first->late[i])
                kj_release(first->late[i]);
        free(first);
    }
}

static void kj_free_program(kj_program *program)
{
    kj_unload_program(program);
    kj_free_prepared(program->prepared);
    pthread_mutex_destroy(&program->lock);
    free(program->stages);
    free(program);
}

void exported_close(exported_context *ctx)
{
    if (!ctx)
        return;
    for (size_t i = 0; i < exported_kj_totals.problems; i++) {
        int visit;
        if (!ctx->programs[i] || ctx->programs[i] == &kj_unserved || kj_enter(ctx->device, &visit) != KJIT_OK)
            continue;
        kj_free_program(ctx->programs[i]);
        kj_leave(visit);
    }
    kj_close_device(ctx->device);
    pthread_mutex_destroy(&ctx->lock);
    free(ctx->device);
    free(ctx);
}

/* ---- Loading ---- */

static kjit_status kj_new_program(kj_device *device, const kj_kernel *kernel, kj_program **out)
{
    kj_program *program;
    KJ_NEED(program = malloc(sizeof *program));
    *program = (kj_program){.device = device, .kernel = kernel, .lock = PTHREAD_MUTEX_INITIALIZER};
    kjit_status status = kj_load_program(program);
    if (status != KJIT_OK) {
        kj_free_program(program);
        return KJ_FAIL(status, "%s: %s", kernel->about.problem, kj_last_error);
    }
    *out = program;
    return KJIT_OK;
}

/* A kernel's place in the order of trying: by suitability, and among equals, as listed. 0 if it is not to be tried. */
static size_t kj_rank(const kj_device *device, const kj_row *row, size_t index)
{
    size_t suitability = (size_t)kj_suitability(device, row->kernels[index]);
    return suitability ? (suitability + 1) * row->kernel_count - index : 0;
}

static kjit_status kj_load_best(kj_device *device, const kj_row *row, kj_program **out)
{
    kjit_status status = KJIT_OK;
    *out = &kj_unserved;
    for (size_t limit = SIZE_MAX;;) {
        size_t best = 0, best_rank = 0;
        for (size_t i = 0; i < row->kernel_count; i++) {
            size_t rank = kj_rank(device, row, i);
            if (rank < limit && rank > best_rank)
                best = i, best_rank = rank;
        }
        if (!best_rank)
            return status;
        status = kj_new_program(device, row->kernels[best], out);
        if (status == KJIT_OK || status == KJIT_ERROR_MEMORY)
            return status;
        limit = best_rank;
    }
}

static kjit_status kj_load_row(exported_context *ctx, const kj_row *row)
{
    int visit;
    kjit_status status = KJIT_OK;
    KJ_TRY(kj_enter(ctx->device, &visit));
    pthread_mutex_lock(&ctx->lock);
    kj_program *program = ctx->programs[row->problem];
    if (!program && (status = kj_load_best(ctx->device, row, &program)) == KJIT_OK)
        ctx->programs[row->problem] = program;
    pthread_mutex_unlock(&ctx->lock);
    kj_leave(visit);
    return status;
}

/* ---- Finding ---- */

static inline int64_t kj_size_at(const kj_function *function, const uint64_t *inputs, size_t index)
{
    return (int64_t)inputs[function->sizes[index].input];
}

/* How a row's fixed sizes compare with a call's. */
static inline int kj_compare_row(const kj_function *function, const kj_shelf *shelf, const kj_row *row,
                                 const uint64_t *inputs)
{
    for (size_t i = 0; i < function->size_count; i++)
        if (!(shelf->ranges >> i & 1) && row->bounds[i][0] != kj_size_at(function, inputs, i))
            return row->bounds[i][0] < kj_size_at(function, inputs, i) ? -1 : 1;
    return 0;
}

static inline size_t kj_first_row(const kj_function *function, const kj_shelf *shelf, const uint64_t *inputs)
{
    size_t low = 0;
    for (size_t high = shelf->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (kj_compare_row(function, shelf, &shelf->rows[middle], inputs) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline bool kj_row_holds(const kj_function *function, const kj_row *row, const uint64_t *inputs)
{
    bool holds = true;
    for (size_t i = 0; i < function->size_count; i++)
        holds &= kj_size_at(function, inputs, i) >= row->bounds[i][0] &&
                 kj_size_at(function, inputs, i) <= row->bounds[i][1];
    return holds;
}

/* `unserved` is a row that holds the sizes, or null. */
static kjit_status kj_uncovered(const exported_context *ctx, const kj_function *function, const uint64_t *inputs,
                                const kj_row *unserved)
{
    kj_set_error("the export has no kernel for");
    for (size_t i = 0; i < function->size_count; i++)
        kj_set_error("%s %s=%" PRId64, kj_last_error, function->sizes[i].name, kj_size_at(function, inputs, i));
    if (unserved)
        kj_set_error("%s%s on %s, only", kj_last_error, function->size_count ? "" : " it", kj_device_name(ctx->device));
    for (size_t i = 0; unserved && i < unserved->kernel_count; i++)
        kj_set_error("%s%s for %s", kj_last_error, i ? " and" : "", unserved->kernels[i]->image->target);
    return EXPORTED_ERROR_UNCOVERED;
}

/* The first row that holds the sizes and has a kernel for the device: so fixed sizes come before ranges. */
static inline kjit_status kj_find_program(exported_context *ctx, const kj_function *function, const uint64_t *inputs,
                                          kj_program **out)
{
    const kj_row *unserved = NULL;
    for (const kj_shelf *shelf = function->shelves; shelf < function->shelves + function->shelf_count; shelf++) {
        const kj_row *row = shelf->rows + kj_first_row(function, shelf, inputs), *end = shelf->rows + shelf->row_count;
        for (; row < end && kj_compare_row(function, shelf, row, inputs) == 0; row++) {
            if (shelf->ranges && !kj_row_holds(function, row, inputs))
                continue;
            if (!ctx->programs[row->problem])
                KJ_TRY(kj_load_row(ctx, row));
            if ((*out = ctx->programs[row->problem]) != &kj_unserved)
                return KJIT_OK;
            unserved = row;
        }
    }
    return kj_uncovered(ctx, function, inputs, unserved);
}
