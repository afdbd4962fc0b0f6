/* Variables and textures belong to a program, which plans, streams and graphs all share. */
#include "codegen/generate.h"
#include "runtime/cuda/driver.h"
#include "runtime/runtime.h"
#include "tests/cuda/fixture.h"

#include <dlfcn.h>

#define DRIVER(name, ...) ((CUresult(*)(__VA_ARGS__))dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name))

#define KERNEL(parameters, x_of_i)                                                                                     \
    "__global__ void k(" parameters "float *y, float alpha) { int i = threadIdx.x; y[i] += alpha * " x_of_i "; }"

/* Each is y += alpha * x, and copies x only once if it is constant. */
static const char *const TEMPLATES[] = {
    "#pragma kjit prepare if 'x' in constant\n#pragma kjit symbol d_x = x\n#pragma kjit end\n"
    "#pragma kjit launch k(y, alpha) grid(1) block(300)\n"
    "__constant__ float d_x[400];\n" KERNEL("", "d_x[i]"),
    "#pragma kjit launch k(texture(x), y, alpha) grid(1) block(300)\n" KERNEL("cudaTextureObject_t x, ",
                                                                              "tex1Dfetch<float>(x, i)"),
};

static kjit_buffer *times(const session *own, float factor)
{
    float values[COUNT];
    kjit_buffer *buffer;
    for (int i = 0; i < COUNT; i++)
        values[i] = factor * (float)i;
    assert_ok(kjit_buffer_create(own->ctx, sizeof values, &buffer));
    assert_ok(kjit_buffer_write(buffer, 0, values, sizeof values));
    return buffer;
}

/* Its constant x[i] is factor * i. */
static kjit_plan *plan_constant(const session *own, float factor)
{
    kjit_plan *made;
    kjit_buffer *x = times(own, factor);
    assert_ok(kjit_plan_create(own->ctx, "saxpy.cu", NULL, (kjit_arg[]){kjit_buf("x", x)}, 1, &made));
    kjit_buffer_destroy(x);
    return made;
}

static void run_constant(const session *own, kjit_plan *which, void *stream)
{
    assert_ok(kjit_run(which, (kjit_arg[]){kjit_buf("y", own->y), kjit_float("alpha", 1)}, 2, stream));
}

static void *new_stream(void)
{
    void *context, *stream;
    ck_assert_int_eq(kj_cu.cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ck_assert_int_eq(kj_cu.cuCtxPushCurrent(context), CUDA_SUCCESS);
    ck_assert_int_eq(kj_cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    return stream;
}

START_TEST(plans_that_share_a_program_keep_their_own_constants)
{
    SESSION(own, 80);
    write_template(TEMPLATES[_i]);
    start_trace();
    own.plan = plan_constant(&own, 1);
    kjit_plan *other = plan_constant(&own, 10);
    ck_assert_uint_eq(traced("load").count, 1);

    run_constant(&own, other, NULL);
    run_constant(&own, own.plan, NULL);
    run_constant(&own, other, NULL);
    assert_y(&own, 21);
    kjit_plan_destroy(other);
}

START_TEST(runs_on_two_streams_take_turns)
{
    SESSION(own, 80);
    write_template(TEMPLATES[_i]);
    assert_ok(plan(&own, NULL));
    void *first = new_stream(), *second = new_stream();
    assert_ok(run(&own, 1, first));
    assert_ok(run(&own, 2, second));
    assert_ok(kjit_wait(own.ctx, second)); /* the emulator runs only what this depends on */
    assert_y(&own, 3);
}

START_TEST(a_graph_brings_its_own_constant_and_spoils_no_other)
{
    enum { GLOBAL_MODE };
    void *graph, *ready;
    SESSION(own, 80);
    write_template(TEMPLATES[_i]);
    own.plan = plan_constant(&own, 1);
    void *stream = new_stream();
    ck_assert_int_eq(DRIVER("cuStreamBeginCapture_v2", void *, int)(stream, GLOBAL_MODE), CUDA_SUCCESS);
    run_constant(&own, own.plan, stream);
    ck_assert_int_eq(DRIVER("cuStreamEndCapture", void *, void **)(stream, &graph), CUDA_SUCCESS);
    ck_assert_int_eq(DRIVER("cuGraphInstantiateWithFlags", void **, void *, long long)(&ready, graph, 0), CUDA_SUCCESS);

    kjit_plan *other = plan_constant(&own, 10);
    ck_assert_int_eq(DRIVER("cuGraphLaunch", void *, void *)(ready, stream), CUDA_SUCCESS);
    run_constant(&own, other, stream);
    assert_ok(kjit_wait(own.ctx, stream));
    assert_y(&own, 11);
    kjit_plan_destroy(other);
}

static kj_program *build_for_constant(kj_device *device)
{
    const kj_problem *problem;
    kj_recipe *recipe = KJ_NEW(arena, kj_recipe, 1);
    kj_program *program;
    assert_ok(kj_problem_parse(arena, "saxpy.cu constant=x", &problem));
    assert_ok(kj_generate_reference(arena, problem, kj_device_facts(device), 1, recipe, &(bool){0}));
    assert_ok(kj_program_build(device, recipe, &program));
    return program;
}

static size_t copies_in_a_run(kj_program *program, const kj_bindings *bindings)
{
    start_trace();
    assert_ok(kj_program_run(program, bindings, NULL));
    return traced("copy").count;
}

START_TEST(a_prepared_copy_stays_until_another_displaces_it)
{
    kj_device *device;
    kj_bindings mine = {.variables = {kj_real(1)}}, other;
    ck_assert(use_emulated_cuda(80));
    write_template(TEMPLATES[_i]);
    assert_ok(kj_device_open("cuda", &device));
    kj_ptr memory;
    assert_ok(kj_device_alloc(device, sizeof(float[3][COUNT]), &memory));
    mine.buffers[1] = memory;
    other = mine;
    mine.buffers[0] = kj_ptr_add(memory, sizeof(float[COUNT]));
    other.buffers[0] = kj_ptr_add(memory, sizeof(float[2][COUNT]));

    kj_program *program = build_for_constant(device);
    assert_ok(kj_program_prepare(program, &mine, NULL, NULL));
    ck_assert_uint_eq(copies_in_a_run(program, &mine), 0);
    ck_assert_uint_eq(copies_in_a_run(program, &other), 1);
    ck_assert_uint_eq(copies_in_a_run(program, &mine), 1);
    kj_program_free(program);
    kj_device_free(device, memory);
    kj_device_close(device);
}

START_TEST(a_symbol_takes_as_much_as_a_run_has)
{
    SESSION(own, 80);
    write_template("#pragma kjit symbol d_x = x\n#pragma kjit launch k(y, alpha) grid(1) block(7)\n"
                   "__device__ float d_x[300];\n" KERNEL("", "d_x[i]"));
    assert_ok(kjit_plan_create(own.ctx, "saxpy.cu n=7..300", NULL, NULL, 0, &own.plan));
    start_trace();
    assert_ok(kjit_run(own.plan, (kjit_arg[]){kjit_buf("x", own.x), kjit_buf("y", own.y), kjit_int("n", 7)}, 3, NULL));
    ck_assert_str_eq(traced("copy").items[0], "copy 28");
}

static const struct {
    const char *pragma, *cause;
} MISTAKES[] = {
    {"symbol small = x", "saxpy.cu:6: 'x' has 1200 bytes, and the variable 'small' holds only 1196"},
    {"symbol small = alpha", "saxpy.cu:6: the value has 4 bytes, and the variable 'small' has 1196"},
    {"symbol small = x + 1", "saxpy.cu:6: a symbol takes an array from its start"},
    {"symbol small = local(4)", "saxpy.cu:6: a symbol takes an array, a value"},
    {"symbol smal = x", "saxpy.cu:6: unknown symbol 'smal'"},
    {"symbol k = x", "saxpy.cu:6: 'k' is not a __constant__ or __device__ variable"},
    {"symbol small = z", "saxpy.cu:6: unknown argument 'z'"},
    {"prepare\n#pragma kjit symbol small = x\n#pragma kjit end", "saxpy.cu:7: a step that prepares reads 'x'"},
};

START_TEST(a_mistake_is_named_when_the_plan_is_made)
{
    SESSION(own, 80);
    for (size_t i = 0; i < KJ_COUNT(MISTAKES); i++) {
        write_template(kj_format(arena,
                                 "#pragma kjit %s\n#pragma kjit launch k(y, alpha) grid(1) block(1)\n"
                                 "__constant__ float small[299];\n%s",
                                 MISTAKES[i].pragma, KERNEL("", "small[i]")));
        assert_fails(plan(&own, NULL), KJIT_ERROR_INPUT, MISTAKES[i].cause);
    }
}

void add_tests(TCase *tests)
{
    if (!can_emulate_cuda("the tests of CUDA's symbols"))
        return;
    tcase_add_loop_test(tests, plans_that_share_a_program_keep_their_own_constants, 0, KJ_COUNT(TEMPLATES));
    tcase_add_loop_test(tests, runs_on_two_streams_take_turns, 0, KJ_COUNT(TEMPLATES));
    tcase_add_loop_test(tests, a_graph_brings_its_own_constant_and_spoils_no_other, 0, KJ_COUNT(TEMPLATES));
    tcase_add_loop_test(tests, a_prepared_copy_stays_until_another_displaces_it, 0, KJ_COUNT(TEMPLATES));
    tcase_add_test(tests, a_symbol_takes_as_much_as_a_run_has);
    tcase_add_test(tests, a_mistake_is_named_when_the_plan_is_made);
}
