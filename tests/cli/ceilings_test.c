/* What rests on a device's measured figures: bench's diagnosis, and the choice of a device for data in host memory.
 * Where an answer depends on the figures, the store is given made-up ones. */
#include "api/ceilings.h"
#include "tests/cli/user.h"
#include "tests/support/emulated.h"

#include <stdlib.h>

#define GEMM "gemm m=64 n=64 k=64" /* 524288 flops, and 16 KiB in each array */
#define SMALL "gemm m=8 n=8 k=8 variant=reference"

static kj_facts facts_of(const char *name)
{
    kj_device *device;
    assert_ok(kj_device_open(name, &device));
    kj_facts facts = *kj_device_facts(device);
    kj_device_close(device);
    return facts;
}

static kj_store *open_store(void)
{
    const char *path;
    kj_store *store;
    assert_ok(kj_store_default_path(arena, &path));
    assert_ok(kj_store_open(path, KJ_STORE_DURABLE, &store));
    return store;
}

typedef struct figures {
    double flops_per_ms, bytes_per_ms, launch_ms, copy_ms;
} figures;

static void pretend(const char *device, figures given)
{
    kj_facts facts = facts_of(device);
    kj_store *store = open_store();
    const char *const rates[] = {"fma f32", "fma f64", "mma tf32", "mma f16", "wgmma bf16"};
    const char *const copies[] = {"upload 64", "upload 8388608", "download 64", "download 8388608"};
    const char *const streams[] = {"stream 16384", "stream 32768", "stream 65536", "stream 2097152"};
    for (size_t i = 0; i < KJ_COUNT(rates); i++)
        kj_store_keep_figure(store, &facts, rates[i], given.flops_per_ms);
    for (size_t i = 0; i < KJ_COUNT(copies); i++) {
        kj_store_keep_figure(store, &facts, copies[i], given.copy_ms);
        kj_store_keep_figure(store, &facts, streams[i], given.bytes_per_ms);
    }
    kj_store_keep_figure(store, &facts, "launch", given.launch_ms);
    kj_store_close(store);
}

static void pretend_winner(const char *device, double ms)
{
    kj_facts facts = facts_of(device);
    const kj_problem *problem;
    assert_ok(kj_problem_parse(arena, GEMM, &problem));
    kj_store *store = open_store();
    kj_store_key key = {.problem = problem->text, .facts = &facts, .template_hash = problem->op->hash};
    assert_ok(kj_store_keep_winner(store, &key, &(kj_winner){.config = "variant=reference", .ms = ms}, NULL));
    kj_store_close(store);
}

static const char *choose(const char *spec, const char *options)
{
    char *name = KJ_NEW(arena, char, KJIT_DEVICE_NAME_BYTES);
    assert_ok(kjit_choose_device(spec, options, name, KJIT_DEVICE_NAME_BYTES));
    return name;
}

/* ---- Choosing ---- */

static const figures SLOW_CPU = {52428.8, 1e9, 1e-6, 1}; /* GEMM takes 10 ms */

START_TEST(the_gpu_is_chosen_only_if_its_gain_pays_for_three_copies)
{
    ck_assert(use_emulated_cuda(80));
    pretend("cpu", SLOW_CPU);
    pretend("cuda", (figures){524288, 1e9, 1e-6, 2.9});
    ck_assert_str_eq(choose(GEMM, NULL), "cuda:0");
    ck_assert_str_eq(choose(GEMM " beta=1", NULL), "cpu"); /* c goes both ways */
    pretend("cuda", (figures){524288, 1e9, 1e-6, 3.1});
    ck_assert_str_eq(choose(GEMM, NULL), "cpu");
    ck_assert_str_eq(choose(GEMM, "device=cuda"), "cuda");
    setenv("KJIT_DEVICE", "cuda:7", 1);
    ck_assert_str_eq(choose(GEMM, NULL), "cuda:7");
}
END_TEST

START_TEST(a_winners_time_beats_the_ceilings)
{
    ck_assert(use_emulated_cuda(80));
    pretend("cpu", SLOW_CPU);
    pretend("cuda", (figures){524288, 1e9, 1e-6, 1});
    pretend_winner("cuda", 8);
    ck_assert_str_eq(choose(GEMM, NULL), "cpu");
    pretend_winner("cpu", 12);
    ck_assert_str_eq(choose(GEMM, NULL), "cuda:0");
}
END_TEST

START_TEST(arrays_too_large_for_the_gpu_stay_on_the_cpu)
{
    ck_assert(use_emulated_cuda(80));
    ck_assert_str_eq(choose("gemm m=16384 n=16384 k=16384", NULL), "cpu");
    assert_fails(kjit_choose_device(GEMM, "device=opencl", (char[4]){0}, 4), KJIT_ERROR_INPUT, "4 bytes");
    assert_fails(kjit_choose_device(GEMM, "devcie=cpu", (char[4]){0}, 4), KJIT_ERROR_INPUT, "'devcie'");
}
END_TEST

START_TEST(run_measures_once_and_logs_its_choice)
{
    ck_assert(use_emulated_cuda(80));
    WRITE_FLOATS("a.npy", "(1, 1)", 3);
    const char *command = "KJIT_LOG=1 kjit run gemm variant=reference --in a=a.npy --in b=a.npy --out c=c.npy";
    assert_contains(shell("%s", command).err, "measured upload 8388608 on cuda:0");

    pretend("cuda", (figures){1, 1, 1, 1e6});
    result again = shell("%s --json", command);
    ck_assert_str_eq(string(document(again), "device"), "cpu");
    assert_contains(again.err, "the copies to and from cuda:0 alone take");
    ck_assert_ptr_null(strstr(again.err, "measured"));
    ASSERT_FLOATS("c.npy", "(1, 1)", 9);

    pretend("cpu", (figures){1e-9, 1, 1, 1});
    ck_assert_str_eq(string(ask("%s", command), "device"), "cuda:0");
}
END_TEST

/* ---- bench ---- */

START_TEST(bench_measures_ceilings_and_gives_its_share_of_them)
{
    json_t *answer = ask("kjit --device cpu bench " SMALL " dtype=f64");
    json_t *compute = json_object_get(answer, "compute"), *bandwidth = json_object_get(answer, "bandwidth");
    ck_assert_str_eq(string(compute, "dtype"), "f64");
    ck_assert_str_eq(string(bandwidth, "level"), "cache");
    ck_assert_double_eq_tol(number(compute, "share") * number(compute, "gflops") / number(answer, "gflops"), 1, 1e-3);
    ck_assert_double_eq_tol(number(bandwidth, "share") * number(bandwidth, "gb_per_s") / number(answer, "gb_per_s"), 1,
                            1e-3);

    kj_facts facts = facts_of("cpu");
    kj_store *store = open_store();
    ck_assert_double_eq_tol(kj_store_find_figure(store, &facts, "fma f64") / 1e6 / number(compute, "gflops"), 1, 1e-3);
    strcpy(facts.driver, "another");
    ck_assert_double_eq(kj_store_find_figure(store, &facts, "fma f64"), 0);
    kj_store_close(store);
}
END_TEST

START_TEST(bench_says_what_bounds_a_kernel_and_what_to_try)
{
    ck_assert(use_emulated_cuda(80));
    pretend("cuda", (figures){1e15, 1e15, _i ? 1e6 : 1e-12, 1});
    result ran = shell("kjit --device cuda bench " SMALL " --cache warm");
    assert_contains(ran.out, "GFLOP/s (fma of f32)\n");
    assert_contains(ran.out, "GB/s (cache)\n");
    assert_contains(ran.out, "% in gemm_reference: ");
    assert_contains(ran.out, _i ? "bound by  launch\ntry       give each run more work"
                                : "bound by  latency\ntry       tune it");
}
END_TEST

START_TEST(a_ceiling_that_is_beaten_is_measured_again)
{
    pretend("cpu", (figures){1, 1e15, 1e-12, 1});
    json_t *answer = ask("kjit --device cpu bench " SMALL);
    ck_assert_double_gt(number(json_object_get(answer, "compute"), "gflops"), 1e-6);
    ck_assert_double_eq_tol(number(json_object_get(answer, "bandwidth"), "gb_per_s"), 1e9, 1e6);
}
END_TEST

/* ---- The kernels that measure ---- */

static const struct {
    int arch; /* 0 for OpenCL */
    const char *keys, *unit, *dtype;
} KINDS[] = {
    {90, "dtype=bf16", "wgmma", "bf16"}, /* and in a long run: */
    {0, "dtype=f16", "fma", "f32"},      {0, "dtype=i8", "fma", "i32"},     {75, "dtype=f16", "mma", "f16"},
    {75, "dtype=bf16", "fma", "f32"},    {80, "dtype=bf16", "mma", "bf16"}, {80, "compute=tf32", "mma", "tf32"},
    {90, "dtype=i8", "mma", "i8"},       {90, "dtype=f64", "fma", "f64"},   {90, "compute=f16", "wgmma", "f16"},
};

START_TEST(each_kind_of_arithmetic_has_a_ceiling)
{
    const kj_problem *problem;
    kj_ceilings ceilings;
    kj_meter meter = {.store = open_store()};
    ck_assert(!KINDS[_i].arch || use_emulated_cuda(KINDS[_i].arch));
    kj_facts facts = facts_of(KINDS[_i].arch ? "cuda" : "opencl");
    meter.facts = &facts;
    assert_ok(kj_problem_parse(arena, kj_format(arena, GEMM " %s", KINDS[_i].keys), &problem));
    assert_ok(kj_find_ceilings(&meter, problem, facts.is_cpu, &ceilings));
    ck_assert_str_eq(kj_unit_name(ceilings.arithmetic.unit), KINDS[_i].unit);
    ck_assert_str_eq(ceilings.arithmetic.dtype, KINDS[_i].dtype);
    ck_assert(ceilings.flops_per_ms > 0 && ceilings.bytes_per_ms > 0 && ceilings.launch_ms > 0);
    ck_assert(ceilings.is_cached == facts.is_cpu);
    kj_device_close(meter.device);
    kj_store_close(meter.store);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, bench_measures_ceilings_and_gives_its_share_of_them);
    tcase_add_test(tests, a_ceiling_that_is_beaten_is_measured_again);
    if (!can_emulate_cuda("choosing between a GPU and the processor, and a GPU's ceilings"))
        return;
    tcase_add_test(tests, the_gpu_is_chosen_only_if_its_gain_pays_for_three_copies);
    tcase_add_test(tests, a_winners_time_beats_the_ceilings);
    tcase_add_test(tests, arrays_too_large_for_the_gpu_stay_on_the_cpu);
    tcase_add_test(tests, run_measures_once_and_logs_its_choice);
    tcase_add_loop_test(tests, bench_says_what_bounds_a_kernel_and_what_to_try, 0, 2);
    tcase_add_loop_test(tests, each_kind_of_arithmetic_has_a_ceiling, 0, is_long_run() ? KJ_COUNT(KINDS) : 1);
}
