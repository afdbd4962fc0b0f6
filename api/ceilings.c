#include "api/ceilings.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    CACHE_FILLS = 8, /* so many times the cache's size are as good as uncached */
    MEMORY_SHARE = 8,
    MIN_STREAM_BYTES = 16 << 10,
    MAX_STREAM_BYTES = 1 << 30,
    SMALL_COPY_BYTES = 64,
    LARGE_COPY_BYTES = 8 << 20,
};

/* ---- Figures ---- */

typedef enum figure_kind { COMPUTE, BANDWIDTH, LAUNCH, UPLOAD, DOWNLOAD } figure_kind;

typedef struct figure {
    figure_kind kind;
    kj_arithmetic arithmetic;
    size_t bytes;
} figure;

/* As docs/store.md lists them. */
static void name_figure(figure wanted, char *name, size_t name_bytes)
{
    static const char *const kinds[] = {[BANDWIDTH] = "stream", [UPLOAD] = "upload", [DOWNLOAD] = "download"};
    if (wanted.kind == COMPUTE)
        snprintf(name, name_bytes, "%s %s", kj_unit_name(wanted.arithmetic.unit), wanted.arithmetic.dtype);
    else if (wanted.kind == LAUNCH)
        snprintf(name, name_bytes, "launch");
    else
        snprintf(name, name_bytes, "%s %zu", kinds[wanted.kind], wanted.bytes);
}

static kjit_status gauge(kj_device *device, figure wanted, double *out)
{
    if (wanted.kind == COMPUTE)
        return kj_gauge_compute(device, wanted.arithmetic, out);
    if (wanted.kind == BANDWIDTH)
        return kj_gauge_bandwidth(device, wanted.bytes, out);
    if (wanted.kind == LAUNCH)
        return kj_gauge_launch(device, out);
    return kj_gauge_transfer(device, wanted.kind == UPLOAD, wanted.bytes, out);
}

static kjit_status find_figure(kj_meter *meter, figure wanted, double *out)
{
    char name[64];
    name_figure(wanted, name, sizeof name);
    double kept = *out = kj_store_find_figure(meter->store, meter->facts, name);
    if (kept > 0 && !meter->is_doubted)
        return KJIT_OK;

    if (!meter->device)
        KJ_TRY(kj_device_open_threads(meter->facts->device, meter->facts->units, &meter->device));
    KJ_TRY(gauge(meter->device, wanted, out));
    kj_log("measured %s on %s: %.4g", name, meter->facts->device, *out);
    if (kept > 0)
        *out = wanted.kind == COMPUTE || wanted.kind == BANDWIDTH ? fmax(*out, kept) : fmin(*out, kept);
    kj_store_keep_figure(meter->store, meter->facts, name, *out);
    return KJIT_OK;
}

/* ---- Which figures bear on a problem ---- */

static const char *option_of(const kj_problem *problem, const char *name)
{
    const kj_scope *found = kj_scope_find(problem->scope, name);
    const kj_expr *meaning = found ? found->meaning : NULL;
    return meaning && meaning->kind == KJ_EXPR_CONSTANT && meaning->value.kind == KJ_STRING ? meaning->value.string
                                                                                            : NULL;
}

/* An op whose products suit tensor cores has the option `compute`. */
static kj_arithmetic choose_arithmetic(const kj_problem *problem, const kj_facts *facts)
{
    const char *compute = option_of(problem, "compute");
    if (compute && facts->language == KJ_CUDA) {
        bool is_f16 = kj_same(compute, "f16"), is_half = is_f16 || kj_same(compute, "bf16");
        if (is_half && kj_same(facts->target, "sm_90a"))
            return (kj_arithmetic){KJ_WGMMA, compute};
        if ((is_half || kj_same(compute, "tf32") || kj_same(compute, "i8")) && facts->arch >= (is_f16 ? 75 : 80))
            return (kj_arithmetic){KJ_MMA, compute};
    }
    kj_dtype dtype = problem->arguments.count ? problem->arguments.items[0].array.dtype : KJ_F32;
    const char *named = option_of(problem, "dtype");
    if (named)
        kj_dtype_find(named, &dtype);
    return (kj_arithmetic){KJ_FMA, dtype == KJ_F64 ? "f64" : kj_dtype_is_float(dtype) ? "f32" : "i32"};
}

/* A CPU has several caches, so it streams the power of two below the data's size. A GPU has one that counts, and needs
 * a good part of it to keep busy. */
static size_t choose_stream_bytes(const kj_facts *facts, double data_bytes, bool is_warm)
{
    int64_t most = MIN(MAX_STREAM_BYTES, facts->memory_bytes / MEMORY_SHARE);
    int64_t uncached = facts->cache_bytes ? MIN(CACHE_FILLS * facts->cache_bytes, most) : most;
    if (facts->is_cpu && is_warm)
        return (size_t)fmin(exp2(floor(log2(fmax(data_bytes, MIN_STREAM_BYTES)))), (double)uncached);
    return (size_t)(is_warm && data_bytes <= (double)facts->cache_bytes ? facts->cache_bytes / 4 : uncached);
}

kjit_status kj_find_ceilings(kj_meter *meter, const kj_problem *problem, bool is_warm, kj_ceilings *out)
{
    double data_bytes = 0;
    KJ_EACH (argument, problem->arguments)
        data_bytes += (double)argument->array.bytes;
    size_t stream_bytes = choose_stream_bytes(meter->facts, fmin(data_bytes, problem->bytes), is_warm);
    *out = (kj_ceilings){.arithmetic = choose_arithmetic(problem, meter->facts),
                         .is_cached = (int64_t)stream_bytes <= meter->facts->cache_bytes};

    if (problem->flops > 0)
        KJ_TRY(find_figure(meter, (figure){COMPUTE, .arithmetic = out->arithmetic}, &out->flops_per_ms));
    if (problem->bytes > 0)
        KJ_TRY(find_figure(meter, (figure){BANDWIDTH, .bytes = stream_bytes}, &out->bytes_per_ms));
    if (problem->flops > 0 || problem->bytes > 0)
        KJ_TRY(find_figure(meter, (figure){.kind = LAUNCH}, &out->launch_ms));
    return KJIT_OK;
}

double kj_compute_floor_ms(const kj_ceilings *ceilings, const kj_problem *problem)
{
    return ceilings->flops_per_ms > 0 ? problem->flops / ceilings->flops_per_ms : 0;
}

double kj_memory_floor_ms(const kj_ceilings *ceilings, const kj_problem *problem)
{
    return ceilings->bytes_per_ms > 0 ? problem->bytes / ceilings->bytes_per_ms : 0;
}

kjit_status kj_estimate_transfer(kj_meter *meter, bool is_upload, size_t arrays, double bytes, double *out_ms)
{
    figure_kind kind = is_upload ? UPLOAD : DOWNLOAD;
    double small_ms, large_ms;
    KJ_TRY(find_figure(meter, (figure){kind, .bytes = SMALL_COPY_BYTES}, &small_ms));
    KJ_TRY(find_figure(meter, (figure){kind, .bytes = LARGE_COPY_BYTES}, &large_ms));
    *out_ms = (double)arrays * small_ms + bytes / LARGE_COPY_BYTES * fmax(large_ms - small_ms, 0);
    return KJIT_OK;
}
