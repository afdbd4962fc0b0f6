#include "tests/api/saxpy.h"

#include "base/file.h"

void write_saxpy(const char *more)
{
    kj_blob text;
    assert_ok(kj_file_read(arena, SOURCE_DIR "/examples/saxpy.cl", 1 << 20, &text));
    write_text("saxpy.cl", kj_format(arena, "%s%s", (const char *)text.data, more));
}

static kjit_buffer *new_line(kjit_context *ctx, float start, float slope)
{
    float values[N];
    for (int i = 0; i < N; i++)
        values[i] = start + slope * (float)i;
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(ctx, sizeof values, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, values, sizeof values));
    return buffer;
}

caller arrive(const char *options)
{
    kjit_context *ctx;
    assert_ok(kjit_open(kj_format(arena, "device=opencl %s", options), &ctx));
    return (caller){ctx, new_line(ctx, 0, 1), new_line(ctx, 1, 0), NULL};
}

void leave(caller *user)
{
    kjit_plan_destroy(user->plan);
    kjit_buffer_destroy(user->x);
    kjit_buffer_destroy(user->y);
    kjit_close(user->ctx);
    *user = (caller){0};
}

kjit_status plan(caller *user, const char *spec, const char *options)
{
    kjit_plan_destroy(user->plan);
    return kjit_plan_create(user->ctx, spec, options, NULL, 0, &user->plan);
}

void assert_slope(const caller *user, float slope)
{
    float y[N];
    assert_ok(kjit_buffer_read(user->y, 0, y, sizeof y));
    for (int i = 0; i < N; i++)
        ck_assert_msg(y[i] == 1 + slope * (float)i, "y[%d] is %g, which is not on a slope of %g", i, y[i], slope);
}

void plan_and_run(caller *user, const char *options)
{
    assert_ok(plan(user, SPEC, options));
    assert_ok(RUN(*user, ARRAYS(*user)));
    assert_slope(user, 2);
}

const char *plan_text(const caller *user, const char *key)
{
    const char *text;
    assert_ok(kjit_plan_text(user->plan, key, &text));
    return kj_copy_text(arena, text);
}

double plan_number(const caller *user, const char *key)
{
    double number;
    assert_ok(kjit_plan_number(user->plan, key, &number));
    return number;
}

const char *context_text(const caller *user, const char *key)
{
    const char *text;
    assert_ok(kjit_context_text(user->ctx, key, &text));
    return text;
}

int compiled(const caller *user)
{
    double count;
    assert_ok(kjit_context_number(user->ctx, "compiled", &count));
    return (int)count;
}
