/* A template that lives in the program's own source, tuned in the background while the program runs it.
 *
 *     build/example-from_string
 *
 * The first run starts with the default config. Later ones start with the winner, until the text changes. */
#include "check.h"

#include <time.h>

enum { N = 1 << 16 };

static const char REVERSE[] = "#pragma kjit op reverse\n"
                              "#pragma kjit size n\n"
                              "#pragma kjit in x: i32[n] fill(i)\n"
                              "#pragma kjit out y: i32[n]\n"
                              "#pragma kjit tune BLOCK = [16, 64, 256]\n"
                              "#pragma kjit launch reverse(x, y, i32(n)) grid(cdiv(n, BLOCK)) block(BLOCK)\n"
                              "__kernel void reverse(__global const int *x, __global int *y, int n)\n"
                              "{\n"
                              "    int i = get_global_id(0);\n"
                              "    if (i < n)\n"
                              "        y[i] = x[n - 1 - i];\n"
                              "}\n";

static void report(kjit_plan *plan, const char *when)
{
    const char *origin, *config;
    check(kjit_plan_text(plan, "origin", &origin));
    check(kjit_plan_text(plan, "config", &config));
    printf("%s: %s (%s)\n", when, origin, config);
}

int main(void)
{
    static int values[N];
    for (int i = 0; i < N; i++)
        values[i] = i;

    kjit_context *ctx;
    kjit_buffer *x, *y;
    check(kjit_open("device=opencl background_share=1", &ctx));
    check(kjit_buffer_create(ctx, sizeof values, &x));
    check(kjit_buffer_create(ctx, sizeof values, &y));
    check(kjit_buffer_write(x, 0, values, sizeof values));

    /* From here on, the name stands for the text wherever a template's path could. */
    kjit_plan *plan;
    check(kjit_template_define(ctx, "reverse.cl", REVERSE));
    check(kjit_plan_create(ctx, "reverse.cl n=65536", "effort=background", NULL, 0, &plan));
    report(plan, "first");

    /* A real program would have work of its own, and no need to ask. */
    for (double is_tuning = 1; is_tuning;) {
        check(kjit_plan_number(plan, "tuning", &is_tuning));
        check(kjit_run(plan, (kjit_arg[]){kjit_buf("x", x), kjit_buf("y", y)}, 2, NULL));
        check(kjit_buffer_read(y, 0, values, sizeof values));
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    report(plan, "last");

    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += values[i] != N - 1 - i;
    printf("wrong: %d of %d\n", wrong, N);

    kjit_buffer_destroy(x);
    kjit_buffer_destroy(y);
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
