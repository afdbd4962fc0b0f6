/* oneDNN through its BLAS-like function. */
#include "bench/gemm/gemm.h"
#include "bench/harness/onednn.h"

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
    DNNL_TRY(dnnl_sgemm(g->ta ? 'T' : 'N', g->tb ? 'T' : 'N', g->m, g->n, g->k, 1, g->a, g->lda, g->b, g->ldb, 0, g->c,
                        g->n));
    return KJIT_OK;
}

kjit_status bench_finish(bench_contender *self)
{
    (void)self;
    bench_print_onednn_version();
    return KJIT_OK;
}
