/* A first call: multiplies two matrices with a kernel written for their shape, and checks the product.
 *
 * The kernel is compiled on the first run and loaded from the store on later ones. Tune it, and this same program
 * gets the winner:
 *
 *     kjit tune gemm m=200 n=300 k=100 */
#include "check.h"

enum { M = 200, N = 300, K = 100 };

static float a[M][K], b[K][N], c[M][N];

/* Small whole numbers keep every sum exact, in whatever order a kernel adds. */
static void fill_inputs(void)
{
    for (int p = 0; p < K; p++) {
        for (int i = 0; i < M; i++)
            a[i][p] = (float)((i + 2 * p) % 7);
        for (int j = 0; j < N; j++)
            b[p][j] = (float)((3 * p + j) % 11);
    }
}

static int count_wrong(void)
{
    int wrong = 0;
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++) {
            float sum = 0;
            for (int p = 0; p < K; p++)
                sum += a[i][p] * b[p][j];
            wrong += c[i][j] != sum;
        }
    }
    return wrong;
}

int main(void)
{
    kjit_context *ctx;
    kjit_plan *plan;
    check(kjit_open(NULL, &ctx));
    check(kjit_plan_create(ctx, "gemm m=200 n=300 k=100", NULL, NULL, 0, &plan));

    kjit_buffer *device_a, *device_b, *device_c;
    check(kjit_buffer_create(ctx, sizeof a, &device_a));
    check(kjit_buffer_create(ctx, sizeof b, &device_b));
    check(kjit_buffer_create(ctx, sizeof c, &device_c));
    fill_inputs();
    check(kjit_buffer_write(device_a, 0, a, sizeof a));
    check(kjit_buffer_write(device_b, 0, b, sizeof b));

    kjit_arg args[] = {kjit_buf("a", device_a), kjit_buf("b", device_b), kjit_buf("c", device_c)};
    check(kjit_run(plan, args, 3, NULL));
    check(kjit_buffer_read(device_c, 0, c, sizeof c)); /* waits for the run */

    const char *origin, *config;
    check(kjit_plan_text(plan, "origin", &origin));
    check(kjit_plan_text(plan, "config", &config));
    int wrong = count_wrong();
    printf("origin: %s\nconfig: %s\nwrong: %d of %d\n", origin, config, wrong, M * N);

    kjit_buffer_destroy(device_a);
    kjit_buffer_destroy(device_b);
    kjit_buffer_destroy(device_c);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
