#include "tests/cuda/fixture.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>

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

const char *run_cli(const char *arguments)
{
    FILE *output = popen(kj_format(arena, "'%s/kjit' --device cuda %s 2>&1", BUILD_DIR, arguments), "r");
    ck_assert_ptr_nonnull(output);
    kj_text text = {.arena = arena};
    for (char line[1024]; fgets(line, sizeof line, output);)
        kj_text_add(&text, "%s", line);
    ck_assert_msg(pclose(output) == 0, "kjit %s: %.1500s", arguments, kj_text_string(&text));
    return kj_text_string(&text);
}

void start_trace(void)
{
    write_text("trace", "");
    setenv("KJIT_EMULATED_TRACE", "trace", 1);
}

kj_names traced(const char *prefix)
{
    kj_blob file;
    kj_names lines = {0};
    assert_ok(kj_file_read(arena, "trace", 64 << 20, &file));
    for (const char *line = file.data, *end; (end = strchr(line, '\n')); line = end + 1)
        if (kj_starts_with(line, prefix))
            ck_assert(KJ_PUSH(arena, &lines, kj_copy(arena, line, (size_t)(end - line))));
    return lines;
}
