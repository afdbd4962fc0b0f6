/* kjit between a program's own loops, on its own memory. On `cpu` nothing is copied, and a run is done when it returns.
 */
#include "square.h"

static _Alignas(16) float matrices[3 * COUNT];

int main(void)
{
    kjit_context *ctx;
    kjit_plan *plan;
    kjit_arg args[3];
    check(kjit_open("device=cpu", &ctx));
    check(kjit_plan_create(ctx, SPEC, NULL, NULL, 0, &plan));
    name_matrices(matrices, args);

    float *c = &matrices[COUNT + COUNT];
    for (int i = 0; i < 2 * COUNT; i++)
        matrices[i] = (float)(i % 7);
    check(kjit_run(plan, args, 3, NULL));
    for (int i = 0; i < COUNT; i++)
        c[i] /= 2;

    kjit_plan_destroy(plan);
    kjit_close(ctx);
    return report(c);
}
