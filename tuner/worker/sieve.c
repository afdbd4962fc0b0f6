#include "tuner/worker/sieve.h"

enum { BLOCK_THREADS = 256, BLOCKS_PER_UNIT = 8 };

/* The kernel's parameters, in order. */
enum { GOT, WANT, IS_ELEMENT, FIRST_DOUBT, BUFFER_COUNT };
enum { SPAN, ITEM_BYTES, FRACTION_BITS, ABSOLUTE, RELATIVE, VARIABLE_COUNT };

static const kj_variable VARIABLES[VARIABLE_COUNT] = {
    [SPAN] = {"span", KJ_U64},
    [ITEM_BYTES] = {"item_bytes", KJ_I32},
    [FRACTION_BITS] = {"fraction_bits", KJ_I32},
    [ABSOLUTE] = {"absolute", KJ_F64},
    [RELATIVE] = {"relative", KJ_F64},
};

/* Tells the kernel the type of float. With 0, the bits must be equal. */
static const int FRACTION_BITS_OF[KJ_DTYPE_COUNT] = {[KJ_F16] = 10, [KJ_BF16] = 7, [KJ_F32] = 23, [KJ_F64] = 52};

/* A little stricter than the host, so that it makes no difference how the two round. */
static const double STRICTNESS = 1 - 0x1p-40;

static const char SOURCE[] =
    "typedef unsigned long long u64;\n"
    "__device__ u64 bits_at(const void *data, u64 i, int item_bytes)\n"
    "{\n"
    "    return item_bytes == 1   ? ((const unsigned char *)data)[i]\n"
    "           : item_bytes == 2 ? ((const unsigned short *)data)[i]\n"
    "           : item_bytes == 4 ? ((const unsigned *)data)[i]\n"
    "                             : ((const u64 *)data)[i];\n"
    "}\n"
    "__device__ double widen_f16(unsigned bits)\n"
    "{\n"
    "    int exponent = bits >> 10 & 31, fraction = bits & 1023;\n"
    "    if (exponent == 31)\n"
    "        return __uint_as_float(0x7fc00000);\n"
    "    double size = exponent ? (1024 + fraction) * (double)(1 << (exponent - 1)) : fraction;\n"
    "    return (bits >> 15 ? -size : size) / (1 << 24);\n"
    "}\n"
    "__device__ double widen(u64 bits, int fraction_bits)\n"
    "{\n"
    "    return fraction_bits == 52   ? __longlong_as_double((long long)bits)\n"
    "           : fraction_bits == 10 ? widen_f16((unsigned)bits)\n"
    "                                 : __uint_as_float((unsigned)bits << (23 - fraction_bits));\n"
    "}\n"
    "__device__ bool is_close(double got, double want, double absolute, double relative)\n"
    "{\n"
    "    double error = fabs(got - want);\n"
    "    return error <= absolute + relative * fabs(want) && error < 1e308;\n"
    "}\n"
    "extern \"C\" __global__ void sieve(const void *got, const void *want, const char *is_element, u64 *first_doubt,\n"
    "                                 u64 span, int item_bytes, int fraction_bits, double absolute, double relative)\n"
    "{\n"
    "    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < span; i += gridDim.x * blockDim.x) {\n"
    "        u64 got_bits = bits_at(got, i, item_bytes), want_bits = bits_at(want, i, item_bytes);\n"
    "        if (got_bits == want_bits)\n"
    "            continue;\n"
    "        if (fraction_bits && (!is_element || is_element[i]) &&\n"
    "            is_close(widen(got_bits, fraction_bits), widen(want_bits, fraction_bits), absolute, relative))\n"
    "            continue;\n"
    "        atomicMin(first_doubt, i);\n"
    "        return;\n"
    "    }\n"
    "}\n";

struct kj_sieve {
    kj_device *device;
    kj_recipe recipe;
    kj_program *program;
    kj_ptr first_doubt;
};

static kjit_status add_arguments(kj_arena *arena, kj_recipe *recipe, kj_step *step)
{
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        kj_launch_arg arg = {.kind = KJ_ARG_BUFFER, .buffer = i, .value = kj_expr_constant(arena, kj_int(0))};
        KJ_NEED(arg.value && KJ_PUSH(arena, &step->args, arg));
        KJ_NEED(KJ_PUSH(arena, &recipe->buffers, (kj_buffer){"array", KJ_INOUT, KJ_U8, .bytes = 0}));
    }
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        const kj_scope *scope = NULL;
        KJ_TRY(kj_scope_slot(arena, &scope, VARIABLES[i].name, i));
        kj_launch_arg arg = {.kind = KJ_ARG_SCALAR, .dtype = VARIABLES[i].dtype, .value = scope->meaning};
        KJ_NEED(KJ_PUSH(arena, &step->args, arg) && KJ_PUSH(arena, &recipe->variables, VARIABLES[i]));
    }
    return KJIT_OK;
}

static kjit_status make_recipe(kj_arena *arena, const kj_facts *facts, kj_recipe *out)
{
    kj_step step = {.kind = KJ_STEP_LAUNCH, .where = "the sieve", .kernel = "sieve", .block = {BLOCK_THREADS, 1, 1}};
    for (size_t i = 0; i < 3; i++)
        KJ_NEED(step.grid[i] = kj_expr_constant(arena, kj_int(i == 0 ? facts->units * BLOCKS_PER_UNIT : 1)));
    *out = (kj_recipe){.source = SOURCE, .language = KJ_CUDA};
    KJ_TRY(add_arguments(arena, out, &step));
    KJ_NEED(KJ_PUSH(arena, &out->steps, step));
    return KJIT_OK;
}

kjit_status kj_sieve_open(kj_arena *arena, kj_device *device, kj_sieve **out)
{
    kj_sieve *sieve;
    KJ_NEED(sieve = KJ_NEW(arena, kj_sieve, 1));
    sieve->device = device;
    KJ_TRY(make_recipe(arena, kj_device_facts(device), &sieve->recipe));
    KJ_TRY(kj_program_build(device, &sieve->recipe, &sieve->program));
    KJ_TRY(kj_device_alloc(device, sizeof(uint64_t), &sieve->first_doubt));
    *out = sieve;
    return KJIT_OK;
}

kjit_status kj_sieve_sift(kj_sieve *sieve, const kj_answer *answer, kj_sifting arrays, size_t *first_doubt)
{
    const kj_array *array = answer->array;
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    uint64_t first = array->bytes / item_bytes;
    kj_margin margin = kj_answer_margin(answer);
    kj_bindings bindings = {
        .buffers = {[GOT] = arrays.got,
                    [WANT] = arrays.want,
                    [IS_ELEMENT] = arrays.is_element,
                    [FIRST_DOUBT] = sieve->first_doubt},
        .variables = {[SPAN] = kj_int((int64_t)first),
                      [ITEM_BYTES] = kj_int((int64_t)item_bytes),
                      [FRACTION_BITS] = kj_int(array->role == KJ_IN ? 0 : FRACTION_BITS_OF[array->dtype]),
                      [ABSOLUTE] = kj_real(margin.absolute * STRICTNESS),
                      [RELATIVE] = kj_real(margin.relative * STRICTNESS)},
    };
    KJ_TRY(kj_device_write(sieve->device, sieve->first_doubt, &first, sizeof first));
    KJ_TRY(kj_program_run(sieve->program, &bindings, NULL));
    KJ_TRY(kj_device_read(sieve->device, &first, sieve->first_doubt, sizeof first));
    *first_doubt = first;
    return KJIT_OK;
}
