/* Textures, samplers and structs as a launch's arguments: on PoCL, and on the emulated CUDA driver. */
#include "tests/own/fixture.h"

static const char *const DEVICES[] = {"opencl", "cuda"};

/* A kernel whose thread `i` stores `value`, after its `parameters`, which the launch gives as `arguments`. */
static const char *kernel_of(const session *own, const char *arguments, const char *parameters, const char *value)
{
    bool is_cuda = kj_ends_with(own->file, ".cu");
    return kj_format(
        arena, "#pragma kjit launch k(%s, y) grid(1) block(24)\n%s k(%s, %s float *y) { int i = %s; y[i] = %s; }\n",
        arguments, is_cuda ? "__global__ void" : "__kernel void", parameters, is_cuda ? "" : "__global",
        is_cuda ? "threadIdx.x" : "get_local_id(0)", value);
}

static kjit_status plan_kernel(session *own, const char *above, const char *arguments, const char *parameters,
                               const char *value)
{
    return plan_text(own, kj_format(arena, HEAD "%s%s", above, kernel_of(own, arguments, parameters, value)), "");
}

/* ---- Textures ---- */

#define IMAGE(rank) "__read_only image" #rank "d_t t"
#define SAMPLED(rank) IMAGE(rank) ", sampler_t s"

/* Both backends must read the same. `wanted` is y[0], y[1], y[7] and y[23]. */
static const struct read {
    const char *shape, *sampling, *image, *opencl, *cuda;
    float wanted[4];
} READS[] = {
    {"", "", IMAGE(1), "read_imagef(t, 23 - i).x", "tex1Dfetch<float>(t, 23 - i)", {23, 22, 16, 0}},
    {"dims(4, 6)",
     "",
     IMAGE(2),
     "read_imagef(t, (int2)(i / 4, i % 4)).x",
     "tex2D<float>(t, i / 4, i % 4)",
     {0, 6, 19, 23}},
    {"dims(2, 3, 4)",
     "",
     IMAGE(3),
     "read_imagef(t, (int4)(i / 6, i / 2 % 3, i % 2, 0)).x",
     "tex3D<float>(t, i / 6, i / 2 % 3, i % 2)",
     {0, 12, 13, 23}},
    {"dims(2, 3) channels(4)",
     "",
     IMAGE(2),
     "read_imagef(t, (int2)(i % 3, i % 2)).z",
     "tex2D<float4>(t, i % 3, i % 2).z",
     {2, 18, 18, 22}},
    {"",
     "filter('linear')",
     SAMPLED(1),
     "read_imagef(t, s, i + 0.75f).x",
     "tex1D<float>(t, i + 0.75f)",
     {0.25F, 1.25F, 7.25F, 23}},
    {"dims(4, 6)",
     "filter('linear')",
     SAMPLED(2),
     "read_imagef(t, s, (float2)(i + 1, 1)).x",
     "tex2D<float>(t, i + 1, 1)",
     {3.5F, 4.5F, 8, 8}},
    {"dims(4, 6)",
     "address('border')",
     SAMPLED(2),
     "read_imagef(t, s, (float2)(i - 1, 1)).x",
     "tex2D<float>(t, i - 1, 1)",
     {0, 6, 0, 0}},
    {"dims(6, 4)",
     "address('wrap') normalized(True)",
     SAMPLED(2),
     "read_imagef(t, s, (float2)((i - 0.5f) / 4, 0.25f)).x",
     "tex2D<float>(t, (i - 0.5f) / 4, 0.25f)",
     {7, 4, 6, 6}},
    {"dims(6, 4)",
     "address('mirror') normalized(True)",
     SAMPLED(2),
     "read_imagef(t, s, (float2)((i - 0.5f) / 4, 0.25f)).x",
     "tex2D<float>(t, (i - 0.5f) / 4, 0.25f)",
     {4, 4, 5, 5}},
};

START_TEST(a_texture_reads_as_its_clauses_say)
{
    static const int places[] = {0, 1, 7, 23};
    SESSION(own, DEVICES[_i]);
    for (const struct read *read = READS; read < READS + KJ_COUNT(READS); read++) {
        const char *sampler = *read->sampling && !_i ? ", sampler()" : "";
        const char *arguments = kj_format(arena, "texture(x) %s%s %s", read->shape, sampler, read->sampling);
        assert_ok(plan_kernel(&own, "", arguments, _i ? "cudaTextureObject_t t" : read->image,
                              _i ? read->cuda : read->opencl));
        const float *y = results(&own);
        for (size_t i = 0; i < KJ_COUNT(places); i++)
            ck_assert_msg(y[places[i]] == read->wanted[i], "%s: y[%d] is %g", arguments, places[i], y[places[i]]);
    }
}

START_TEST(a_texture_of_integers_sees_what_an_earlier_kernel_wrote_in_each_run)
{
    static const char *const writers[] = {
        "__kernel void w(__global float *x, __global uchar *b) { b[get_local_id(0)] = x[get_local_id(0)]; }\n",
        "__global__ void w(float *x, unsigned char *b) { b[threadIdx.x] = x[threadIdx.x]; }\n"};
    static const char *const parameters[] = {IMAGE(2) ", __read_only image2d_t u",
                                             "cudaTextureObject_t t, cudaTextureObject_t u"};
    static const char *const values[] = {
        "read_imageui(t, (int2)(i % 3, i / 3)).x + rint(255 * read_imagef(u, (int2)(1, 0)).x)",
        "tex2D<unsigned char>(t, i % 3, i / 3) + rintf(255 * tex2D<float>(u, 1, 0))"};
    SESSION(own, DEVICES[_i]);
    const char *above = kj_format(
        arena, "#pragma kjit workspace b: u8[8, 3]\n#pragma kjit launch w(x, b) grid(1) block(n)\n%s", writers[_i]);
    assert_ok(plan_kernel(&own, above, "texture(b), texture(b) scaled(True)", parameters[_i], values[_i]));
    assert_each(results(&own), i + 1);

    kjit_buffer_destroy(own.x);
    own.x = ramp(&own, 3);
    assert_each(results(&own), 3 * i + 3);
}

/* ---- Structs ---- */

START_TEST(a_struct_is_laid_out_as_in_c)
{
    SESSION(own, DEVICES[_i]);
    assert_ok(plan_kernel(&own,
                          "#pragma kjit scalar alpha: f32 = 0.5\n"
                          "typedef struct { short a; double b; char c; } inner;\n"
                          "typedef struct { char d; inner in; char e; float4 v; float f; } outer;\n",
                          "i32(7), struct(i8(1), struct(i16(2), f64(3), i8(4)), i8(5), "
                          "struct(f32(0), f32(0), f32(0), f32(6)) align(16), alpha)",
                          "int first, outer s",
                          "i > 7 ? 0 : i == 0 ? s.f : i == 1 ? s.d : i == 2 ? s.in.a : i == 3 ? s.in.b : "
                          "i == 4 ? s.in.c : i == 5 ? s.e : i == 6 ? s.v.w : first"));
    assert_each(results(&own), i > 7 ? 0 : i ? i : 0.5);

    kjit_arg args[] = {kjit_buf("x", own.x), kjit_buf("y", own.y), kjit_float("alpha", 0)};
    assert_ok(kjit_run(own.plan, args, KJ_COUNT(args), NULL));
    assert_each(contents(own.y), i > 7 ? 0 : i);
}

START_TEST(a_cuda_struct_holds_pointers_and_textures)
{
    SESSION(own, "cuda");
    assert_ok(plan_kernel(&own, "struct view { int n; const float *data; cudaTextureObject_t t; };\n",
                          "struct(i32(n), x + 2, texture(x))", "view v",
                          "v.n + v.data[0] * tex1Dfetch<float>(v.t, i)"));
    assert_each(results(&own), COUNT + 2 * i);
}

START_TEST(a_cuda_variable_takes_a_value_a_struct_or_a_texture)
{
    SESSION(own, "cuda");
    assert_ok(plan_kernel(&own,
                          "#pragma kjit scalar alpha: f32 = 0.5\n"
                          "#pragma kjit symbol count = i64(n)\n"
                          "#pragma kjit symbol params = struct(alpha, x + 1)\n"
                          "#pragma kjit symbol t = texture(x)\n"
                          "__constant__ long long count; __device__ cudaTextureObject_t t;\n"
                          "__constant__ struct both { float alpha; const float *one; } params;\n",
                          "i32(0)", "int", "count + *params.one * params.alpha * tex1Dfetch<float>(t, i)"));
    assert_each(results(&own), COUNT + 0.5 * i);

    kjit_arg args[] = {kjit_buf("x", own.x), kjit_buf("y", own.y), kjit_float("alpha", 3)};
    assert_ok(kjit_run(own.plan, args, KJ_COUNT(args), NULL));
    assert_each(contents(own.y), COUNT + 3 * i);
}

/* ---- Mistakes ---- */

static const struct {
    const char *device, *above, *arguments, *parameters, *cause;
} MISTAKES[] = {
    {"cuda", "", "struct(i32(1), f64(2))", "int2 s",
     "argument 1 of 'k' has 8 bytes, and the launch gives a struct, which has 16"},
    {"cuda", "", "struct(i32(1), i32(2)), i64(3)", "int2 s, int n", "argument 2 of 'k' has 4 bytes"},
    {"cuda", "", "struct(i32(1), i32(2))", "int2 s, float *z", "takes 3 arguments, and the launch gives 2"},
    {"cuda", "", "i32(1), struct(i32(1), x + 25)", "int n, int2 s", "argument 2 of 'k': the offset is 25"},
    {"cuda", "", "sampler()", "int s", "CUDA has no samplers"},
    {"cuda", "", "texture(x) address('wrap')", "int t", "address('wrap') needs normalized(True)"},
    {"cuda", "", "texture(x) filter('lineal')", "int t", "unknown filter 'lineal' (did you mean 'linear'?)"},
    {"cuda", "", "texture(x) filter(1)", "int t", "filter(...) takes a string"},
    {"cuda", "#pragma kjit workspace w: i32[n]\n", "texture(w) filter('linear')", "int t", "needs floats"},
    {"cuda", "#pragma kjit workspace w: f32[1, 2**17 + 1]\n", "texture(w)", "cudaTextureObject_t t",
     "texture of 'w' (131073 wide, 1 high"},
    {"opencl", "", "struct(f32(1))", "float4 v", "not the size of the struct that the launch gives, 4 bytes"},
    {"opencl", "", "struct(x)", "long s", "can't hold an array or a texture"},
    {"opencl", "", "struct()", "int s", "a struct needs a member"},
    {"opencl", "", "struct(local(4))", "int s", "a struct may hold only"},
    {"opencl", "", "struct(i32(1)) align(3)", "int s", "align(...) must be a power of two"},
    {"opencl", "", "x", IMAGE(1), "is a texture (image1d_t t), and the launch gives an array"},
    {"opencl", "", "texture(x)", "__global float *x", "is an array (float* x), and the launch gives a texture"},
    {"opencl", "", "texture(x)", IMAGE(2), "is an image2d_t, and the launch gives an image1d_t"},
    {"opencl", "", "texture(x)", "__write_only image1d_t t", "a texture is only read"},
    {"opencl", "", "i64(0)", "sampler_t s", "is a sampler"},
    {"opencl", "", "texture(x) filter('linear')", IMAGE(1), "give them to a sampler() argument"},
    {"opencl", "", "texture(n)", IMAGE(1), "'n' is not an array"},
    {"opencl", "", "texture(x) dims(5, 5)", IMAGE(2), "more elements than the 24 of 'x'"},
    {"opencl", "", "texture(x) channels(3)", IMAGE(1), "1, 2 or 4 channels, not 3"},
    {"opencl", "", "texture(x) channels(2)", IMAGE(1), "the last dim of 'x' is not its 2 channels"},
    {"opencl", "", "texture(x) scaled(True)", IMAGE(1), "can be scaled, not f32"},
    {"opencl", "#pragma kjit workspace w: f64[n]\n", "texture(w)", IMAGE(1), "not f64"},
    {"opencl", "#pragma kjit workspace w: f32[2, 2, 2, 2]\n", "texture(w)", IMAGE(1), "1 to 3 dims, and 'w' gives 4"},
    {"opencl", "#pragma kjit in z: f32[2, 2] strides(3, 1)\n", "texture(z)", IMAGE(2), "needs a dense array"},
    {"opencl", "#pragma kjit workspace w: f32[1, 2**20]\n", "texture(w)", IMAGE(2),
     "image of 'w' (1048576 wide, 1 high"},
};

START_TEST(a_mistake_is_named_when_the_plan_is_made)
{
    SESSION(own, DEVICES[_i]);
    for (size_t i = 0; i < KJ_COUNT(MISTAKES); i++) {
        if (!kj_same(MISTAKES[i].device, DEVICES[_i]))
            continue;
        kjit_status status = plan_kernel(&own, MISTAKES[i].above, MISTAKES[i].arguments, MISTAKES[i].parameters, "0");
        ck_assert_msg(status != KJIT_OK, "%s was accepted", MISTAKES[i].arguments);
        assert_contains(kjit_error(), MISTAKES[i].cause);
        assert_contains(kjit_error(), kj_format(arena, "%s:%d: ", own.file, *MISTAKES[i].above ? 6 : 5));
    }
    const char *ranged = kj_format(arena, HEAD "%s", kernel_of(&own, "texture(x)", "int t", "0"));
    assert_fails(plan_text(&own, ranged, "n=1..24"), KJIT_ERROR_INPUT, "that of 'x' depends on a range");
}

void add_tests(TCase *tests)
{
    int devices = can_emulate_cuda("the tests of CUDA's textures and structs") ? 2 : 1;
    tcase_add_loop_test(tests, a_texture_reads_as_its_clauses_say, 0, devices);
    tcase_add_loop_test(tests, a_texture_of_integers_sees_what_an_earlier_kernel_wrote_in_each_run, 0, devices);
    tcase_add_loop_test(tests, a_struct_is_laid_out_as_in_c, 0, devices);
    tcase_add_loop_test(tests, a_mistake_is_named_when_the_plan_is_made, 0, devices);
    if (devices < 2)
        return;
    tcase_add_test(tests, a_cuda_struct_holds_pointers_and_textures);
    tcase_add_test(tests, a_cuda_variable_takes_a_value_a_struct_or_a_texture);
}
