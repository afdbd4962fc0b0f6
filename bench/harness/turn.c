/* One contender's turn at one workload: warm up, time, check, and print `key=value` lines. */
#include "base/clock.h"
#include "bench/harness/contender.h"
#include "tuner/measure.h"

#include <math.h>
#include <stdio.h>

enum { WARM_UP_MS = 200, TIMED_MS = 500, MOST_SAMPLES = 100000 };

/* Shorter calls are timed in batches that last this long, so that reading the clock does not count. */
static const double SAMPLE_MS = 0.05;

typedef struct samples {
    double ms[MOST_SAMPLES]; /* of one call */
    size_t count;
} samples;

/* Times batches of calls until `span_ms` is over, so a slow contender gets a single one. */
static kjit_status time_calls(bench_contender *contender, int batch, double span_ms, samples *out)
{
    double now_ms = kj_now_ms(), end_ms = now_ms + span_ms;
    for (out->count = 0; now_ms < end_ms && out->count < MOST_SAMPLES; out->count++) {
        double start_ms = now_ms;
        for (int i = 0; i < batch; i++)
            KJ_TRY(bench_run(contender));
        now_ms = kj_now_ms();
        out->ms[out->count] = (now_ms - start_ms) / batch;
    }
    return KJIT_OK;
}

static kjit_status take_turn(const char *spec)
{
    KJ_SCRATCH(arena);
    samples *calls = KJ_NEW(&arena, samples, 1);
    KJ_NEED(calls);
    bench_workload workload = {.spec = spec};
    KJ_TRY(bench_workload_init(&arena, &workload));
    bench_contender *contender;
    KJ_TRY(bench_prepare(&arena, &workload, &contender));

    KJ_TRY(bench_run(contender)); /* the first call may compile for longer than the whole warm-up */
    KJ_TRY(time_calls(contender, 1, WARM_UP_MS, calls));
    int batch = (int)ceil(SAMPLE_MS / fmax(kj_median(calls->ms, calls->count), 1e-5));
    KJ_TRY(time_calls(contender, batch, TIMED_MS, calls));

    KJ_TRY(bench_finish(contender));
    KJ_TRY(bench_workload_check(&workload));
    printf("flops=%.0f\ncalls_ms=", workload.flops);
    for (size_t i = 0; i < calls->count; i++)
        printf(" %.6g", calls->ms[i]);
    printf("\n");
    return KJIT_OK;
}

int main(int argc, char **argv)
{
    kjit_status status = argc == 2 ? take_turn(argv[1]) : KJ_BAD_INPUT("usage: %s 'SPEC'", argv[0]);
    if (status != KJIT_OK)
        fprintf(stderr, "%s\n", kjit_error());
    return status != KJIT_OK;
}
