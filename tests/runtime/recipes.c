#include "tests/runtime/recipes.h"

/* ---- Recipes ---- */

kj_recipe *new_recipe(kj_language language, const char *source)
{
    kj_recipe *recipe = kj_copy(arena, &(kj_recipe){.language = language, .source = source}, sizeof *recipe);
    ck_assert(KJ_PUSH(arena, &recipe->variables, (kj_variable){"n", KJ_I64}));
    ck_assert(KJ_PUSH(arena, &recipe->buffers, (kj_buffer){"x", KJ_IN, KJ_I32, .bytes = ARRAY_BYTES}));
    ck_assert(KJ_PUSH(arena, &recipe->buffers, (kj_buffer){"y", KJ_INOUT, KJ_I32, .bytes = ARRAY_BYTES}));
    return recipe;
}

const kj_expr *expression(const char *text)
{
    const kj_scope *scope = NULL;
    const kj_expr *parsed, *bound;
    assert_ok(kj_scope_slot(arena, &scope, "n", 0));
    assert_ok(kj_expr_parse(arena, text, &parsed));
    assert_ok(kj_expr_bind(arena, parsed, scope, &bound));
    return bound;
}

kj_launch_arg array(size_t buffer, const char *offset)
{
    return (kj_launch_arg){.kind = KJ_ARG_BUFFER, .buffer = buffer, .value = expression(offset)};
}

kj_launch_arg scalar(kj_dtype dtype, const char *value)
{
    return (kj_launch_arg){.kind = KJ_ARG_SCALAR, .dtype = dtype, .value = expression(value)};
}

kj_launch_arg local(const char *bytes)
{
    return (kj_launch_arg){.kind = KJ_ARG_LOCAL, .value = expression(bytes)};
}

static kj_step *add_step(kj_recipe *recipe, kj_step step)
{
    step.where = kj_format(arena, "test.cl:%zu", recipe->steps.count + 1);
    ck_assert(KJ_PUSH(arena, &recipe->steps, step));
    return &recipe->steps.items[recipe->steps.count - 1];
}

kj_step *add_zero(kj_recipe *recipe, size_t buffer)
{
    return add_step(recipe, (kj_step){.kind = KJ_STEP_ZERO, .buffer = buffer});
}

kj_step *add_launch(kj_recipe *recipe, const char *kernel, const char *grid, int64_t block, const kj_launch_arg *args,
                    size_t count)
{
    kj_step step = {
        .kind = KJ_STEP_LAUNCH,
        .kernel = kernel,
        .grid = {expression(grid), expression("1"), expression("1")},
        .block = {block, 1, 1},
        .args = {kj_copy(arena, args, count * sizeof *args), count, count},
    };
    return add_step(recipe, step);
}

/* ---- The testbed ---- */

testbed open_testbed_on(const char *device)
{
    int32_t counting[COUNT];
    for (int i = 0; i < COUNT; i++)
        counting[i] = i;

    testbed bed = {0};
    assert_ok(kj_device_open(device, &bed.device));
    assert_ok(kj_device_alloc(bed.device, ARRAY_BYTES, &bed.x));
    assert_ok(kj_device_alloc(bed.device, ARRAY_BYTES, &bed.y));
    assert_ok(kj_device_write(bed.device, bed.x, counting, ARRAY_BYTES));
    assert_ok(kj_device_fill(bed.device, bed.y, 0xff, ARRAY_BYTES));
    assert_ok(kj_device_wait(bed.device, NULL));
    return bed;
}

void close_testbed(testbed *bed)
{
    kj_program_free(bed->program);
    kj_device_free(bed->device, bed->x);
    kj_device_free(bed->device, bed->y);
    kj_device_close(bed->device);
}

kjit_status build(testbed *bed, const kj_recipe *recipe)
{
    kj_program_free(bed->program);
    return kj_program_build(bed->device, recipe, &bed->program);
}

kj_bindings bindings_of(const testbed *bed, int64_t n)
{
    return (kj_bindings){.buffers = {bed->x, bed->y}, .variables = {kj_int(n)}};
}

kjit_status run(const testbed *bed, int64_t n)
{
    kj_bindings bindings = bindings_of(bed, n);
    return kj_program_run(bed->program, &bindings, NULL);
}

void assert_y(const testbed *bed, int first, int count, int start, int step)
{
    int32_t y[COUNT];
    assert_ok(kj_device_read(bed->device, y, bed->y, sizeof y));
    for (int i = 0; i < COUNT; i++) {
        int wanted = i >= first && i < first + count ? start + (i - first) * step : -1;
        ck_assert_msg(y[i] == wanted, "y[%d] is %d, not %d", i, y[i], wanted);
    }
}
