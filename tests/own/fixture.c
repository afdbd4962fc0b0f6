#include "tests/own/fixture.h"

#include <stdio.h>
#include <sys/wait.h>

kjit_buffer *ramp(const session *own, float step)
{
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = step * (float)i;
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(own->ctx, sizeof values, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, values, sizeof values));
    return buffer;
}

session open_session(const char *device)
{
    bool is_cuda = kj_same(device, "cuda");
    session opened = {.file = is_cuda ? "own.cu" : "own.cl"};
    ck_assert(!is_cuda || use_emulated_cuda(80));
    assert_ok(kjit_open(kj_format(arena, "device=%s", device), &opened.ctx));
    opened.x = ramp(&opened, 1);
    opened.y = ramp(&opened, -1);
    return opened;
}

void close_session(session *own)
{
    kjit_plan_destroy(own->plan);
    kjit_buffer_destroy(own->x);
    kjit_buffer_destroy(own->y);
    kjit_close(own->ctx);
}

kjit_status plan_spec(session *own, const char *spec, const char *options)
{
    kjit_plan_destroy(own->plan);
    own->plan = NULL;
    return kjit_plan_create(own->ctx, spec, options, NULL, 0, &own->plan);
}

kjit_status plan_text(session *own, const char *text, const char *keys)
{
    write_text(own->file, text);
    return plan_spec(own, kj_format(arena, "%s %s", own->file, keys), NULL);
}

const float *contents(kjit_buffer *buffer)
{
    float *values = KJ_NEW(arena, float, COUNT);
    assert_ok(kjit_buffer_read(buffer, 0, values, COUNT * sizeof *values));
    return values;
}

const float *results(const session *own)
{
    kjit_arg args[] = {kjit_buf("x", own->x), kjit_buf("y", own->y)};
    assert_ok(kjit_run(own->plan, args, KJ_COUNT(args), NULL));
    return contents(own->y);
}

const char *shell(int wanted_status, const char *command)
{
    FILE *output = popen(kj_format(arena, "PATH='%s':$PATH; (%s) 2>&1", BUILD_DIR, command), "r");
    ck_assert_ptr_nonnull(output);
    kj_text text = {.arena = arena};
    for (char line[1024]; fgets(line, sizeof line, output);)
        kj_text_add(&text, "%s", line);
    int status = pclose(output);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) == wanted_status, "%s: %.1500s", command,
                  kj_text_string(&text));
    return kj_text_string(&text);
}
