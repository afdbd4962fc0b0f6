#include "bench/gemm/gemm.h"

#include <cblas.h>
#include <stdio.h>

struct bench_contender {
    bench_gemm gemm;
};

kjit_status bench_prepare(kj_arena *arena, const bench_workload *workload, bench_contender **out)
{
    KJ_NEED(*out = kj_copy(arena, workload->problem, sizeof(bench_gemm)));
    return KJIT_OK;
}

kjit_status bench_run(bench_contender *self)
{
    const bench_gemm *g = &self->gemm;
    CBLAS_TRANSPOSE ta = g->ta ? CblasTrans : CblasNoTrans, tb = g->tb ? CblasTrans : CblasNoTrans;
    int m = (int)g->m, n = (int)g->n, k = (int)g->k;
    if (g->dtype == KJ_F64)
        cblas_dgemm(CblasRowMajor, ta, tb, m, n, k, 1, g->a, (int)g->lda, g->b, (int)g->ldb, 0, g->c, n);
    else
        cblas_sgemm(CblasRowMajor, ta, tb, m, n, k, 1, g->a, (int)g->lda, g->b, (int)g->ldb, 0, g->c, n);
    return KJIT_OK;
}

kjit_status bench_finish(bench_contender *self)
{
    (void)self;
    printf("version=%s, %d threads\n", openblas_get_config(), openblas_get_num_threads());
    return KJIT_OK;
}
