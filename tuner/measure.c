#include "tuner/measure.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_SAMPLES = 3, MAX_SAMPLES = 1024, MAX_BATCH_RUNS = 1024 };

/* Shorter runs are timed in batches, so that the timer's resolution does not show. A GPU's batch also hides
 * the few microseconds that its events take, and that it needs to get going. */
static const double CPU_SAMPLE_MS = 0.1, GPU_SAMPLE_MS = 0.4;

typedef struct batch {
    kj_program *program;
    kj_bindings bindings;
    kj_rotation *rotation;
    int runs, max_runs;
} batch;

static kjit_status enqueue_batch(void *user)
{
    batch *work = user;
    for (int i = 0; i < work->runs; i++) {
        kj_rotation_turn(work->rotation, &work->bindings);
        KJ_TRY(kj_program_run(work->program, &work->bindings, NULL));
    }
    return KJIT_OK;
}

/* Grows the batch until it lasts `sample_ms`, and gives the time of the last one. */
static kjit_status size_batch(kj_device *device, batch *work, double sample_ms, double *out_ms)
{
    for (work->runs = 1;; work->runs *= 2) {
        KJ_TRY(kj_device_time(device, enqueue_batch, work, out_ms));
        if (*out_ms >= sample_ms || 2 * work->runs > work->max_runs)
            return KJIT_OK;
    }
}

/* The first samples meet cold caches and sleeping threads, so a verdict waits until a small share of the budget is
 * spent, and rests on a single sample only if that is hopeless. */
static bool has_lost(double min_ms, size_t samples, double budget_share, double limit_ms)
{
    return limit_ms > 0 && budget_share > 0.1 && min_ms > limit_ms * (samples == 1 ? 4 : 1.3);
}

kjit_status kj_measure(kj_device *device, kj_program *program, const kj_bindings *bindings, kj_rotation *rotation,
                       double budget_ms, double limit_ms, kj_timing *out)
{
    bool is_cpu = kj_device_facts(device)->is_cpu;
    size_t steps = kj_program_recipe(program)->steps.count;
    batch work = {.program = program, .bindings = *bindings, .rotation = rotation};
    work.max_runs = is_cpu || steps == 0 ? MAX_BATCH_RUNS : (int)(KJ_MAX_TIMED_STEPS / steps);
    KJ_TRY(kj_rotation_fill(rotation, bindings));

    double started_ms = kj_now_ms(), batch_ms, min_ms = INFINITY;
    double sample_ms = fmax(is_cpu ? CPU_SAMPLE_MS : GPU_SAMPLE_MS, budget_ms / MAX_SAMPLES);
    KJ_TRY(size_batch(device, &work, sample_ms, &batch_ms));

    double samples_ms[MAX_SAMPLES];
    size_t count = 0;
    while (true) {
        samples_ms[count] = batch_ms / work.runs;
        min_ms = fmin(min_ms, samples_ms[count++]);

        double budget_share = (kj_now_ms() - started_ms) / fmax(budget_ms, sample_ms);
        bool is_enough = count == MAX_SAMPLES || (count >= MIN_SAMPLES && budget_share >= 1);
        if (is_enough || has_lost(min_ms, count, budget_share, limit_ms))
            break;
        KJ_TRY(kj_device_time(device, enqueue_batch, &work, &batch_ms));
    }
    *out = (kj_timing){.median_ms = kj_median(samples_ms, count), .min_ms = min_ms, .samples = (int64_t)count};
    return KJIT_OK;
}

static int compare_reals(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double kj_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_reals);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
