/* Tuning your own kernel: saxpy.cl is plain OpenCL C, and its `#pragma kjit` lines say what may be tuned.
 *
 *     build/example-own_kernel examples/saxpy.cl
 *
 * The first run searches. Later ones find the winner in the store, until the template changes. */
#include "check.h"

enum { N = 100003, ALPHA = 3 };

static float x[N], y[N];

/* y += ALPHA * x, on the device. */
static void saxpy(kjit_context *ctx, kjit_plan *plan)
{
    kjit_buffer *device_x, *device_y;
    check(kjit_buffer_create(ctx, sizeof x, &device_x));
    check(kjit_buffer_create(ctx, sizeof y, &device_y));
    check(kjit_buffer_write(device_x, 0, x, sizeof x));
    check(kjit_buffer_write(device_y, 0, y, sizeof y));

    /* The names are those that the template declares. */
    kjit_arg args[] = {kjit_buf("x", device_x), kjit_buf("y", device_y), kjit_float("alpha", ALPHA)};
    check(kjit_run(plan, args, 3, NULL));
    check(kjit_buffer_read(device_y, 0, y, sizeof y));

    kjit_buffer_destroy(device_x);
    kjit_buffer_destroy(device_y);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s path/to/saxpy.cl\n", argv[0]);
        return EXIT_FAILURE;
    }

    /* A template's path stands where an op's name would. The quotes let it hold spaces. */
    char spec[4096];
    snprintf(spec, sizeof spec, "\"%s\" n=%d", argv[1], N);

    kjit_context *ctx;
    kjit_plan *plan;
    check(kjit_open("device=opencl", &ctx));
    check(kjit_plan_create(ctx, spec, "effort=tune evals=6", NULL, 0, &plan));

    for (int i = 0; i < N; i++) {
        x[i] = (float)i;
        y[i] = 1;
    }
    saxpy(ctx, plan);
    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += y[i] != (float)(1 + ALPHA * i);

    const char *origin, *config;
    check(kjit_plan_text(plan, "origin", &origin));
    check(kjit_plan_text(plan, "config", &config));
    printf("origin: %s\nconfig: %s\nwrong: %d of %d\n", origin, config, wrong, N);

    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
