/* The most that a device can do for a problem. Each figure is measured once, and then kept in the store. */
#pragma once

#include "api/gauge.h"
#include "codegen/problem.h"
#include "store/store.h"

typedef struct kj_meter {
    const kj_facts *facts;
    kj_store *store;
    kj_device *device; /* if null, it is opened when a figure is first missing, and is then the caller's to close */
    bool is_doubted;   /* measure again, and keep the better figure */
} kj_meter;

/* A rate is 0 if the op does not state the amount that it is for. */
typedef struct kj_ceilings {
    kj_arithmetic arithmetic;
    double flops_per_ms, bytes_per_ms, launch_ms;
    bool is_cached; /* the bandwidth is that of data that stays in the cache */
} kj_ceilings;

/* With `is_warm`, a run finds its data where the last one left it. */
kjit_status kj_find_ceilings(kj_meter *meter, const kj_problem *problem, bool is_warm, kj_ceilings *out);

/* The least time that each ceiling allows for a run. */
double kj_compute_floor_ms(const kj_ceilings *ceilings, const kj_problem *problem);
double kj_memory_floor_ms(const kj_ceilings *ceilings, const kj_problem *problem);

/* The time to copy so many arrays, of so many bytes in all, from or to ordinary host memory. */
kjit_status kj_estimate_transfer(kj_meter *meter, bool is_upload, size_t arrays, double bytes, double *out_ms);
