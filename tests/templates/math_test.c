/* The dialect's own math, held to the errors that it states: at every 251st f32, or in a long run at all of them.
 * Each test prints the greatest error that it saw. */
#include "codegen/generate.h"
#include "runtime/runtime.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 1 << 20 };

/* The second has no fused multiply-add, where it is a target at all. */
static const struct {
    const char *device, *target;
} SETUPS[] = {
    {"cpu", ""},
#ifdef __x86_64__
    {"cpu", "x86-64"},
#endif
    {"opencl", ""},
};

/* ---- Running a kernel whose arguments are x and then out, each of BATCH values ---- */

typedef struct kernel {
    kj_device *device;
    kj_dtype dtype;
    kj_recipe recipe;
    kj_program *program;
    kj_bindings bindings;
} kernel;

static kj_device *open_device(size_t setup)
{
    kj_device *device;
    setenv("KJIT_CPU_TARGET", SETUPS[setup].target, 1);
    assert_ok(kj_device_open(SETUPS[setup].device, &device));
    return device;
}

static void build(kernel *self, const kj_op *op, const char *keys)
{
    const kj_facts *facts = kj_device_facts(self->device);
    const kj_problem *problem;
    kj_words words = {0};
    kj_space space;
    kj_config config;
    assert_ok(kj_words_split(arena, kj_format(arena, "%s shape=%d", keys, BATCH), &words));
    assert_ok(kj_problem_of(arena, op, words, (kj_sightings){0}, &problem));
    assert_ok(kj_problem_space(arena, problem, facts, &space));
    assert_ok(kj_space_default(&space, 0, &config));
    assert_ok(kj_generate(arena, problem, facts, &space, &config, &self->recipe));
    assert_ok(kj_program_build(self->device, &self->recipe, &self->program));
    for (size_t i = 0; i < self->recipe.buffers.count; i++)
        assert_ok(kj_device_alloc(self->device, BATCH * sizeof(double), &self->bindings.buffers[i]));
}

static void run(const kernel *self, void *values)
{
    size_t bytes = BATCH * kj_dtype_bytes(self->dtype);
    assert_ok(kj_device_write(self->device, self->bindings.buffers[0], values, bytes));
    assert_ok(kj_program_run(self->program, &self->bindings, NULL));
    assert_ok(kj_device_wait(self->device, NULL));
    assert_ok(kj_device_read(self->device, values, self->bindings.buffers[1], bytes));
}

static void release(kernel *self)
{
    kj_program_free(self->program);
    for (size_t i = 0; i < self->recipe.buffers.count; i++)
        kj_device_free(self->device, self->bindings.buffers[i]);
    kj_device_close(self->device);
}

/* ---- Errors ---- */

typedef struct claim {
    const char *name;
    double most_ulps;
    double (*error)(double x, double got); /* in ulps */
} claim;

static double f32_ulp(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= 0x7ffULL << 52;
    memcpy(&value, &bits, sizeof bits);
    return value > FLT_MIN ? value * FLT_EPSILON : FLT_TRUE_MIN;
}

static double f32_ulps(double want, double got)
{
    bool is_same = isnan(want) ? isnan(got) : isinf(got) && got == (float)want;
    return is_same ? 0 : fabs(got - want) / f32_ulp(want);
}

static double exp_error(double x, double got)
{
    return f32_ulps(exp(fmax(-200, fmin(x, 200))) + (isnan(x) ? x : 0), got); /* libm is slow to overflow */
}

static double log_error(double x, double got)
{
    return f32_ulps(x < 0 ? NAN : log(x), got);
}

static double erf_error(double x, double got)
{
    return f32_ulps(erf(x), got);
}

static double tanh_error(double x, double got)
{
    return f32_ulps(tanh(x), got);
}

/* Beyond 2^-22 |x|. */
static double gelu_error(double x, double got)
{
    double want = x < -30 ? 0 : x * erfc(-x / sqrt(2)) / 2;
    if (!isfinite(x))
        return x < 0 && (isnan(got) || got == 0) ? 0 : f32_ulps(want, got);
    if (x > -12.9 && x < -1 && fabs(got - want) > 0.003 * fabs(want))
        return INFINITY;
    return (fabs(got - want) - 0x1p-22 * fabs(x)) / f32_ulp(want);
}

static double vec_exp_f32_error(double x, double got)
{
    return got == 0 && x < log((double)FLT_MIN) ? 0 : exp_error(x, got);
}

static double vec_exp_f64_error(double x, double got)
{
    if (isnan(x) || (got == 0 && x < log(DBL_MIN)))
        return isnan(x) == isnan(got) ? 0 : INFINITY;
    long double want = expl(x);
    return (double)(fabsl(got - want) / fmax(ldexp(DBL_EPSILON, ilogb(fmax((double)want, DBL_MIN))), DBL_TRUE_MIN));
}

/* The points are f32 bit patterns from `first` up, after a few that a stride would miss. For f64, each finite one is
 * moved a little, so that all its bits are in use. */
static void assert_holds(kernel *it, const claim *of, size_t setup, uint64_t first)
{
    static const double special[] = {-0.0, -INFINITY, NAN, -DBL_MAX, -DBL_TRUE_MIN, -1, 0, INFINITY, 1, FLT_MAX};
    uint64_t step = !is_long_run() ? 251 : it->dtype == KJ_F32 ? 1 : 13;
    double *points = KJ_NEW(arena, double, BATCH), *results = KJ_NEW(arena, double, BATCH), worst = 0, worst_at = 0;
    void *values = KJ_NEW(arena, double, BATCH);
    for (uint64_t bits = first; bits <= UINT32_MAX;) {
        size_t count = 0;
        for (size_t i = 0; bits == first && i < KJ_COUNT(special); i++)
            points[count++] = first && special[i] > 0 ? 0 : it->dtype == KJ_F32 ? (float)special[i] : special[i];
        for (float point; count < BATCH && bits <= UINT32_MAX; bits += step) {
            memcpy(&point, &(uint32_t){(uint32_t)bits}, sizeof point);
            points[count++] = it->dtype == KJ_F32 ? point : point * M_SQRT1_2;
        }
        kj_dtype_narrow(it->dtype, points, BATCH, values);
        run(it, values);
        kj_dtype_widen(it->dtype, values, BATCH, results);
        for (size_t i = 0; i < count; i++) {
            double error = of->error(points[i], results[i]);
            if (!(error <= of->most_ulps))
                ck_abort_msg("%s at %a is %a, which is off by %g ulps", of->name, points[i], results[i], error);
            worst_at = error > worst ? points[i] : worst_at;
            worst = error > worst ? error : worst;
        }
    }
    printf("%s on %s %s: %.3f ulps at %.9g\n", of->name, SETUPS[setup].device, SETUPS[setup].target, worst, worst_at);
    release(it);
}

/* ---- The tests ---- */

static const claim FUNCTIONS[] = {
    {"exp", 3, exp_error},   {"log", 3, log_error},   {"erf", 3, erf_error},
    {"tanh", 3, tanh_error}, {"gelu", 1, gelu_error},
};

START_TEST(cpu_math_is_as_exact_as_it_states)
{
    size_t setup = (size_t)_i % KJ_COUNT(SETUPS);
    const claim *function = &FUNCTIONS[(size_t)_i / KJ_COUNT(SETUPS)];
    const kj_op *op;
    kernel it = {.device = open_device(setup), .dtype = KJ_F32};
    assert_ok(kj_op_load(arena, "map", &op));
    build(&it, op, kj_format(arena, "expr=%s(x) variant=spans", function->name));
    assert_holds(&it, function, setup, 0);
}
END_TEST

static const char VEC_EXP[] = "#pragma kjit op probe\n"
                              "#pragma kjit size shape\n"
                              "#pragma kjit option dtype = [f32, f64]\n"
                              "#pragma kjit in x: dtype[shape]\n"
                              "#pragma kjit out out: dtype[shape]\n"
                              "#pragma kjit let real = dtype\n"
                              "#pragma kjit let item = dtype\n"
                              "#pragma kjit let widest_bytes = vector_bytes\n"
                              "#pragma kjit include \"dialect/prelude.kjh\"\n"
                              "#pragma kjit include \"dialect/vector.kjh\"\n"
                              "#pragma kjit include \"dialect/vector_exp.kjh\"\n"
                              "#pragma kjit launch probe(x, out) grid(1) block(1)\n"
                              "KERNEL(1) probe(BUFFER(const ${real}, x), BUFFER(${real}, out)) {\n"
                              "    for (int i = 0; i < ${shape}; i += LANES)\n"
                              "        vec_store_first(POINTER(out) + i, vec_exp(vec_load(POINTER(x) + i)), LANES);\n"
                              "}\n";

/* No op gives vec_exp's own results, so this passes a user's template off as a built-in one. */
START_TEST(vec_exp_is_as_exact_as_it_states)
{
    static const claim claims[] = {{"vec_exp of f32", 2, vec_exp_f32_error}, {"vec_exp of f64", 2, vec_exp_f64_error}};
    size_t setup = (size_t)_i / 2;
    const kj_op *parsed;
    kernel it = {.device = open_device(setup), .dtype = _i % 2 ? KJ_F64 : KJ_F32};
    ck_assert_int_eq(system("cp '" SOURCE_DIR "'/templates/dialect/* . && ln -s . dialect"), 0);
    assert_ok(kj_op_parse(arena, "probe.cl", VEC_EXP, &parsed));
    kj_op op = *parsed;
    op.is_builtin = true;
    build(&it, &op, kj_format(arena, "dtype=%s", kj_dtype_name(it.dtype)));
    assert_holds(&it, &claims[_i % 2], setup, 0x80000000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, cpu_math_is_as_exact_as_it_states, 0, KJ_COUNT(FUNCTIONS) * KJ_COUNT(SETUPS));
    tcase_add_loop_test(tests, vec_exp_is_as_exact_as_it_states, 0, 2 * KJ_COUNT(SETUPS));
}
