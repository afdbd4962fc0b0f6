/* A user's program, in what is both C99 and C++: it tunes and runs a gemm. */
#include <kjit.h>
#include <stdio.h>

int main(void)
{
    float a[] = {1, 2, 3, 4}, c[4] = {0};
    kjit_arg args[] = {kjit_ptr("a", a), kjit_ptr("b", a), kjit_ptr("c", c)};
    kjit_context *ctx;
    kjit_plan *plan;
    if (kjit_open(NULL, &ctx) ||
        kjit_plan_create(ctx, "gemm m=2 n=2 k=2 align=4", "effort=tune evals=2", NULL, 0, &plan) ||
        kjit_run(plan, args, 3, NULL)) {
        fprintf(stderr, "%s\n", kjit_error());
        return 1;
    }
    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return !(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);
}
