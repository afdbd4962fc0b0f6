/* What the real NVRTC makes of the GPU variants, for each architecture. Nothing here runs. */
#include "codegen/generate.h"
#include "tests/runtime/has_nvrtc.h"
#include "tests/support/test.h"

#include <stdlib.h>

static const char *const ARCHS[] = {"sm_75", "sm_80", "sm_89", "sm_90a", "sm_100", "sm_120"};

#define SQUARE "gemm m=4096 n=4096 k=4096 "
#define FUSED " epilogue='gelu(acc + bias) + residual'"
#define OVERLAPS "DEPBAR\\.LE gsb0, 0x1" /* ptxas has left a group of wgmma in flight */
#define FROM_80 "sm_80 sm_89 sm_90a sm_100 sm_120"
#define ALL "sm_75 " FROM_80

static const struct subject {
    const char *spec, *archs;
    const char *instructions[4]; /* each is in the default config's machine code, as an extended regular expression */
    bool is_slow;                /* then a short run takes only its first architecture */
} SUBJECTS[] = {
    {SQUARE "variant=reference", ALL, {"DFMA"}, false},
    {SQUARE "variant=tiled", ALL, {"FFMA", "LDG\\.E\\.128", "LDS(\\.U)?\\.128", "STG\\.E\\.128"}, false},
    {SQUARE "variant=tiled dtype=f64", ALL, {"DFMA", "LDG\\.E\\.128"}, true},
    {SQUARE "variant=tiled dtype=bf16" FUSED, ALL, {"FFMA", "LDG\\.E\\.128"}, true},
    {SQUARE "variant=tiled dtype=i8", ALL, {"LDG\\.E\\.128"}, true},
    {SQUARE "variant=mma dtype=f16", ALL, {"HMMA", "LDSM", "LDG(STS)?\\.E[.A-Z0-9]*\\.128", "STG\\.E\\.128"}, false},
    {SQUARE "variant=mma dtype=bf16" FUSED, FROM_80, {"HMMA\\.16816\\.F32\\.BF16", "LDGSTS", "LDG\\.E\\.128"}, true},
    {SQUARE "variant=mma compute=tf32 tb=1", FROM_80, {"HMMA\\.1688\\.F32\\.TF32", "LDGSTS"}, true},
    {SQUARE "variant=mma dtype=i8 tb=1", FROM_80, {"IMMA\\.16832", "LDGSTS"}, true},
    {"gemm m=4 n=4096 k=14336 tb=1 variant=mma dtype=bf16", FROM_80, {"HMMA", "gemm_join"}, true},
    {"gemm m=1001 n=1003 k=1005 ta=1 variant=mma dtype=f16", ALL, {"HMMA", "repack_a"}, true},
    {SQUARE "variant=wgmma dtype=bf16", "sm_90a", {"HGMMA", "UTMALDG", OVERLAPS, "USETMAXREG"}, false},
    {SQUARE "variant=wgmma dtype=f16 tb=1" FUSED, "sm_90a", {"HGMMA", "UTMALDG", OVERLAPS, "LDG\\.E\\.128"}, false},
    {"gemm m=4 n=4096 k=14336 tb=1 variant=wgmma dtype=bf16", "sm_90a", {"HGMMA", "UTMALDG", OVERLAPS}, false},
    {"gemm m=1..4096 n=4096 k=1024 variant=wgmma dtype=bf16" FUSED, "sm_90a", {"HGMMA", OVERLAPS}, false},
    {"gemm m=1..4096 n=4096 k=1024 variant=mma dtype=bf16" FUSED, FROM_80, {"HMMA"}, true},
    {"gemm m=1..4096 n=4096 k=1024 variant=tiled dtype=bf16" FUSED, ALL, {"FFMA"}, true},
};

typedef struct target {
    const struct subject *subject;
    kj_facts facts;
    const kj_problem *problem;
    kj_space space;
} target;

/* False if the subject is not for this architecture, or is left for a long run. */
static bool aim(int index, target *out)
{
    const char *arch = ARCHS[index % KJ_COUNT(ARCHS)];
    out->subject = &SUBJECTS[index / KJ_COUNT(ARCHS)];
    const char *listed = strstr(out->subject->archs, arch);
    assert_ok(kj_arch_facts(arch, &out->facts));
    assert_ok(kj_problem_parse(arena, out->subject->spec, &out->problem));
    kjit_status status = kj_problem_space(arena, out->problem, &out->facts, &out->space);
    ck_assert_msg((status == KJIT_OK) == !!listed, "%s on %s: %s", out->subject->spec, arch,
                  listed ? kjit_error() : "it is not declined");
    return listed && (is_long_run() || !out->subject->is_slow || listed == out->subject->archs);
}

static void compile(const target *it, const kj_config *config)
{
    kj_recipe recipe;
    kj_blob cubin;
    assert_ok(kj_generate(arena, it->problem, &it->facts, &it->space, config, &recipe));
    ck_assert_msg(kj_cuda_compile(arena, &recipe, &it->facts, KJ_CUBIN, &cubin) == KJIT_OK, "%s %s on %s: %s",
                  it->subject->spec, kj_config_text(arena, &it->space, config), it->facts.target, kjit_error());
    write_file("kernel.cubin", cubin.data, cubin.bytes);
}

static bool holds(const char *pattern)
{
    return system(kj_format(arena, "grep -qE '%s' kernel.sass", pattern)) == 0;
}

START_TEST(default_has_its_instructions_and_no_spill)
{
    target it;
    kj_config config;
    if (!aim(_i, &it))
        return;
    assert_ok(kj_space_default(&it.space, 0, &config));
    compile(&it, &config);
    ck_assert_int_eq(system("nvdisasm --print-code kernel.cubin > kernel.sass"), 0);

    const char *const *wanted = it.subject->instructions;
    for (size_t i = 0; i < KJ_COUNT(it.subject->instructions) && wanted[i]; i++)
        ck_assert_msg(holds(wanted[i]), "%s on %s has no %s", it.subject->spec, it.facts.target, wanted[i]);
    ck_assert_msg(!holds("\\b(STL|LDL)\\b"), "%s on %s uses local memory", it.subject->spec, it.facts.target);
}
END_TEST

START_TEST(sampled_configs_compile)
{
    target it;
    kj_random random = {(uint64_t)_i};
    int samples = !aim(_i, &it) ? 0 : is_long_run() ? 4 : !it.subject->is_slow;
    for (int i = 0; i < samples; i++) {
        kj_config config;
        assert_ok(kj_space_sample(&it.space, 0, &random, &config));
        compile(&it, &config);
    }
}
END_TEST

/* No tensor-core variant has passed on real hardware. */
START_TEST(tensor_cores_are_searched_but_not_the_default)
{
    kj_facts facts;
    const kj_problem *problem;
    kj_space space;
    assert_ok(kj_arch_facts(ARCHS[_i], &facts));
    assert_ok(kj_problem_parse(arena, SQUARE "dtype=f16", &problem));
    assert_ok(kj_problem_space(arena, problem, &facts, &space));
    ck_assert_str_eq(space.items[0].variant, "tiled");
    ck_assert_str_eq(space.items[1].variant, "mma");
    ck_assert_uint_eq(space.count, kj_same(ARCHS[_i], "sm_90a") ? 3 : 2);

    assert_ok(kj_problem_parse(arena, SQUARE "dtype=f32", &problem));
    assert_ok(kj_problem_space(arena, problem, &facts, &space));
    ck_assert_msg(space.count == 1, "f32 is rounded only where the spec allows it");
}
END_TEST

void add_tests(TCase *tests)
{
    enum { CASES = KJ_COUNT(SUBJECTS) * KJ_COUNT(ARCHS) };
    tcase_add_loop_test(tests, tensor_cores_are_searched_but_not_the_default, 0, KJ_COUNT(ARCHS));
    if (!has_nvrtc("compiling the GPU variants"))
        return;
    tcase_add_loop_test(tests, sampled_configs_compile, 0, CASES);
    if (system("command -v nvdisasm > /dev/null") == 0)
        tcase_add_loop_test(tests, default_has_its_instructions_and_no_spill, 0, CASES);
    else
        skip_tests("checking machine code", "nvdisasm is not on the PATH");
}
