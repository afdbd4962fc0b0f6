/* LIBXSMM through a kernel that is generated for the shape, and called directly. It runs on the calling thread. */
#include "bench/gemm/gemm.h"

#include <libxsmm.h>
#include <stdio.h>

struct bench_contender {
    libxsmm_smmfunction kernel;
    const float *a, *b;
    float *c;
};

/* It is column-major, so it computes the transpose of c from b and a. */
kjit_status bench_prepare(kj_arena *arena, const bench_workload *workload, bench_contender **out)
{
    const bench_gemm *g = workload->problem;
    const float alpha = 1, beta = 0;
    const int prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    bench_contender self = {.a = g->a, .b = g->b, .c = g->c};
    if (g->dtype == KJ_F32 && !g->ta && !g->tb)
        self.kernel =
            libxsmm_smmdispatch((int)g->n, (int)g->m, (int)g->k, NULL, NULL, NULL, &alpha, &beta, NULL, &prefetch);
    if (!self.kernel)
        return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "LIBXSMM has no kernel for '%s'", workload->spec);
    KJ_NEED(*out = kj_copy(arena, &self, sizeof self));
    return KJIT_OK;
}

kjit_status bench_run(bench_contender *self)
{
    self->kernel(self->b, self->a, self->c);
    return KJIT_OK;
}

kjit_status bench_finish(bench_contender *self)
{
    (void)self;
    printf("version=%s, %s, 1 thread\n", LIBXSMM_VERSION, libxsmm_get_target_arch());
    return KJIT_OK;
}
