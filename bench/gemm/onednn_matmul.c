/* oneDNN through its matmul primitive, which is generated for the shape. The operands keep their plain layouts. */
#include "bench/gemm/gemm.h"
#include "bench/harness/onednn.h"

struct bench_contender {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t matmul;
    dnnl_exec_arg_t args[3];
};

typedef struct operand {
    int role;
    dnnl_dims_t dims;
    bool is_transposed;
    void *data;
} operand;

kjit_status bench_prepare(kj_arena *arena, const bench_workload *workload, bench_contender **out)
{
    const bench_gemm *g = workload->problem;
    bench_contender *self = *out = KJ_NEW(arena, bench_contender, 1);
    KJ_NEED(self);
    DNNL_TRY(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    DNNL_TRY(dnnl_stream_create(&self->stream, self->engine, dnnl_stream_default_flags));

    const operand operands[] = {{DNNL_ARG_SRC, {g->m, g->k}, g->ta, g->a},
                                {DNNL_ARG_WEIGHTS, {g->k, g->n}, g->tb, g->b},
                                {DNNL_ARG_DST, {g->m, g->n}, false, g->c}};
    dnnl_memory_desc_t layouts[KJ_COUNT(operands)];
    for (size_t i = 0; i < KJ_COUNT(operands); i++) {
        dnnl_format_tag_t order = operands[i].is_transposed ? dnnl_ba : dnnl_ab;
        DNNL_TRY(dnnl_memory_desc_create_with_tag(&layouts[i], 2, operands[i].dims,
                                                  g->dtype == KJ_F64 ? dnnl_f64 : dnnl_f32, order));
        DNNL_TRY(dnnl_memory_create(&self->args[i].memory, layouts[i], self->engine, operands[i].data));
        self->args[i].arg = operands[i].role;
    }

    dnnl_primitive_desc_t plan;
    DNNL_TRY(dnnl_matmul_primitive_desc_create(&plan, self->engine, layouts[0], layouts[1], NULL, layouts[2], NULL));
    DNNL_TRY(dnnl_primitive_create(&self->matmul, plan));
    return KJIT_OK;
}

kjit_status bench_run(bench_contender *self)
{
    DNNL_TRY(dnnl_primitive_execute(self->matmul, self->stream, KJ_COUNT(self->args), self->args));
    DNNL_TRY(dnnl_stream_wait(self->stream));
    return KJIT_OK;
}

kjit_status bench_finish(bench_contender *self)
{
    (void)self;
    bench_print_onednn_version();
    return KJIT_OK;
}
