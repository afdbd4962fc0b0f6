/* Measuring a device itself, for some tens of milliseconds a figure. Nothing here is remembered: see api/ceilings.h. */
#pragma once

#include "runtime/runtime.h"

/* What does the arithmetic: the ordinary units, or tensor cores through either instruction. */
typedef enum kj_unit { KJ_FMA, KJ_MMA, KJ_WGMMA } kj_unit;

typedef struct kj_arithmetic {
    kj_unit unit;
    const char *dtype; /* a dtype's name, or "tf32" */
} kj_arithmetic;

const char *kj_unit_name(kj_unit unit);

kjit_status kj_gauge_compute(kj_device *device, kj_arithmetic arithmetic, double *out_flops_per_ms);

/* The best of reading, copying and adding, over and over the same `bytes`. */
kjit_status kj_gauge_bandwidth(kj_device *device, size_t bytes, double *out_bytes_per_ms);

/* One of many queued launches that do next to nothing. */
kjit_status kj_gauge_launch(kj_device *device, double *out_ms);

/* A copy from or to pageable memory, to its completion. */
kjit_status kj_gauge_transfer(kj_device *device, bool is_upload, size_t bytes, double *out_ms);
