#include "tests/cuda/fixture.h"

static kjit_buffer *ramp(kjit_context *ctx, float start, float step)
{
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = start + step * (float)i;
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(ctx, sizeof values, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, values, sizeof values));
    return buffer;
}

session open_session(int arch)
{
    session opened = {0};
    ck_assert(use_emulated_cuda(arch));
    assert_ok(kjit_open("device=cuda", &opened.ctx));
    opened.x = ramp(opened.ctx, 0, 1);
    opened.y = ramp(opened.ctx, 1, 0);
    return opened;
}

void close_session(session *own)
{
    kjit_plan_destroy(own->plan);
    kjit_buffer_destroy(own->x);
    kjit_buffer_destroy(own->y);
    kjit_close(own->ctx);
}

void write_template(const char *rest)
{
    write_text("saxpy.cu", kj_format(arena,
                                     "#pragma kjit op saxpy\n"
                                     "#pragma kjit size n = %d\n"
                                     "#pragma kjit in x: f32[n]\n"
                                     "#pragma kjit inout y: f32[n]\n"
                                     "#pragma kjit scalar alpha: f32 = 2.0\n"
                                     "%s\n",
                                     COUNT, rest));
}

const char *saxpy_after(const char *first, const char *clauses)
{
    return kj_format(arena,
                     "#pragma kjit launch saxpy(x, y, alpha, i32(n)) %s\n"
                     "extern \"C\" __global__ void saxpy(const float *x, float *y, float alpha, int n)\n"
                     "{\n"
                     "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                     "    %s\n"
                     "    if (i < n)\n"
                     "        y[i] += alpha * x[i];\n"
                     "}",
                     clauses, first);
}

kjit_status plan(session *own, const char *options)
{
    kjit_plan_destroy(own->plan);
    own->plan = NULL;
    return kjit_plan_create(own->ctx, "saxpy.cu", options, NULL, 0, &own->plan);
}

kjit_status run(const session *own, double alpha, void *stream)
{
    kjit_arg args[] = {kjit_buf("x", own->x), kjit_buf("y", own->y), kjit_float("alpha", alpha)};
    return kjit_run(own->plan, args, KJ_COUNT(args), stream);
}

void assert_y(const session *own, double factor)
{
    float y[COUNT];
    assert_ok(kjit_buffer_read(own->y, 0, y, sizeof y));
    for (int i = 0; i < COUNT; i++)
        ck_assert_double_eq(y[i], 1 + factor * i);
}
