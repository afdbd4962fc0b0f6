/* Narrowing to a 16-bit float is slow, and a large array holds each value many times, so those go through tables. */
#include "tuner/fill.h"

#include "base/hash.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK_ELEMENTS = 1024, MAX_SHORT_RUNGS = 2048 /* f16's */, SHORT_VALUES = 1 << 16 };

static size_t block_length(size_t first, size_t total)
{
    return total - first < BLOCK_ELEMENTS ? total - first : BLOCK_ELEMENTS;
}

/* ---- Random values ---- */

/* The values that are drawn from, evenly spaced. */
typedef struct ladder {
    double lowest, step;
    size_t rungs;
} ladder;

static ladder ladder_of(kj_dtype dtype)
{
    /* Multiples of the type's epsilon, so that narrowing is exact and never rounds up to 1. */
    if (kj_dtype_is_float(dtype))
        return (ladder){-1, kj_dtype_epsilon(dtype), (size_t)(2 / kj_dtype_epsilon(dtype))};
    return (ladder){dtype == KJ_I8 ? -128 : 0, 1, kj_dtype_bytes(dtype) == 1 ? 256 : 64};
}

static void fill_shorts(kj_dtype dtype, kj_random random, size_t total, uint16_t *to)
{
    ladder range = ladder_of(dtype);
    uint16_t table[MAX_SHORT_RUNGS];
    for (size_t i = 0; i < range.rungs; i++)
        kj_dtype_narrow(dtype, &(double){range.lowest + range.step * (double)i}, 1, &table[i]);
    for (size_t i = 0; i < total; i++)
        to[i] = table[kj_random_below(&random, range.rungs)];
}

static void fill_blocks(kj_dtype dtype, kj_random random, size_t total, char *to)
{
    ladder range = ladder_of(dtype);
    double values[BLOCK_ELEMENTS];
    for (size_t first = 0; first < total; first += BLOCK_ELEMENTS) {
        size_t count = block_length(first, total);
        for (size_t i = 0; i < count; i++)
            values[i] = range.lowest + range.step * (double)kj_random_below(&random, range.rungs);
        kj_dtype_narrow(dtype, values, count, to + first * kj_dtype_bytes(dtype));
    }
}

kj_random kj_fill_stream(const kj_array *array, uint64_t seed)
{
    kj_hash hash = kj_hash_then(kj_hash_bytes(&seed, sizeof seed), array->name);
    kj_random random;
    memcpy(&random.state, hash.bytes, sizeof random.state);
    return random;
}

void kj_fill_random(const kj_array *array, uint64_t seed, void *to)
{
    kj_random random = kj_fill_stream(array, seed);
    size_t item_bytes = kj_dtype_bytes(array->dtype), total = array->bytes / item_bytes;
    if (item_bytes == sizeof(uint16_t))
        fill_shorts(array->dtype, random, total, to);
    else
        fill_blocks(array->dtype, random, total, to);
}

/* ---- Formulas ---- */

enum { INDEX_SLOT, RANDOM_SLOT, SLOT_COUNT };

static kjit_status bind_formula(kj_arena *arena, const char *formula, const kj_expr **out)
{
    const kj_scope *scope = NULL;
    KJ_TRY(kj_scope_slot(arena, &scope, KJ_FILL_INDEX, INDEX_SLOT));
    KJ_TRY(kj_scope_slot(arena, &scope, KJ_FILL_RANDOM, RANDOM_SLOT));
    KJ_TRY(kj_expr_parse(arena, formula, out));
    return kj_expr_bind(arena, *out, scope, out);
}

static kjit_status work_out(const kj_expr *formula, const kj_value *slots, kj_dtype dtype, void *to)
{
    KJ_SCRATCH(scratch);
    kj_value value;
    KJ_TRY(kj_expr_eval(&scratch, formula, slots, &value));
    return kj_value_store(value, dtype, to);
}

static bool is_dense(const kj_array *array)
{
    int64_t dense[KJ_MAX_RANK];
    kj_shape_dense_strides(&array->shape, dense);
    return memcmp(dense, array->strides, array->shape.rank * sizeof *dense) == 0;
}

kjit_status kj_fill_array(const kj_array *array, kj_fill fill, uint64_t seed, void *to)
{
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    int64_t count = kj_shape_count(&array->shape);
    if (!fill.formula || (size_t)count * item_bytes != array->bytes) /* a formula says nothing of padding */
        kj_fill_random(array, seed, to);
    if (!fill.formula)
        return KJIT_OK;

    KJ_SCRATCH(scratch);
    const kj_expr *formula;
    KJ_TRY(bind_formula(&scratch, fill.formula, &formula));
    kj_random random = kj_fill_stream(array, seed);
    bool is_in_order = is_dense(array);
    for (int64_t i = 0; i < count; i++) {
        const kj_value slots[SLOT_COUNT] = {kj_int(i), kj_real(kj_random_unit(&random))};
        size_t offset = (size_t)(is_in_order ? i : kj_strided_offset(&array->shape, array->strides, i));
        kjit_status status = work_out(formula, slots, array->dtype, (char *)to + offset * item_bytes);
        if (status != KJIT_OK)
            return KJ_FAIL(status, "%s: the fill of '%s', at " KJ_FILL_INDEX "=%" PRId64 ": %s", fill.where,
                           array->name, i, kjit_error());
    }
    return KJIT_OK;
}

/* ---- Sparse matrices ---- */

/* The structure is not checked until it is prepared, so any offsets must be safe here. */
static void fill_dominant(const kj_array *const arrays[KJ_CSR_PARTS], const void *offsets, const void *columns,
                          uint64_t seed, char *to)
{
    kj_random random = kj_fill_stream(arrays[KJ_CSR_VALUES], seed);
    kj_dtype dtype = arrays[KJ_CSR_VALUES]->dtype;
    int64_t rows = kj_shape_count(&arrays[KJ_CSR_OFFSETS]->shape) - 1, at = 0;
    int64_t most = (int64_t)fmin((double)kj_shape_count(&arrays[KJ_CSR_COLUMNS]->shape),
                                 (double)kj_shape_count(&arrays[KJ_CSR_VALUES]->shape));
    for (int64_t row = 0; row < rows; row++) {
        int64_t start = at, end = kj_integer_at(arrays[KJ_CSR_OFFSETS]->dtype, offsets, (size_t)row + 1);
        for (; at < end && at < most; at++) {
            bool is_pivot = kj_integer_at(arrays[KJ_CSR_COLUMNS]->dtype, columns, (size_t)at) == row;
            double unit = kj_random_unit(&random), value = is_pivot ? 1 + unit : (unit - 0.5) / (double)(end - start);
            kj_dtype_narrow(dtype, &value, 1, to + (size_t)at * kj_dtype_bytes(dtype));
        }
    }
}

static kjit_status fill_matrix(kj_arena *arena, const kj_problem *problem, const char *name, uint64_t seed,
                               kj_blob *inputs)
{
    const kj_array *arrays[KJ_CSR_PARTS];
    size_t at[KJ_CSR_PARTS];
    for (kj_csr_part i = 0; i < KJ_CSR_PARTS; i++) {
        const char *part;
        KJ_NEED(part = kj_format(arena, "%s%s", name, kj_csr_suffix(i)));
        KJ_TRY(kj_problem_find_array(problem, part, &at[i]));
        arrays[i] = &problem->arguments.items[at[i]].array;
        bool is_structure = i != KJ_CSR_VALUES, is_given = inputs[at[i]].data;
        if (is_given != is_structure || kj_dtype_is_float(arrays[i]->dtype) == is_structure || !is_dense(arrays[i]))
            return KJIT_OK;
    }
    char *values;
    KJ_NEED(values = kj_alloc(arena, arrays[KJ_CSR_VALUES]->bytes, 1));
    fill_dominant(arrays, inputs[at[KJ_CSR_OFFSETS]].data, inputs[at[KJ_CSR_COLUMNS]].data, seed, values);
    inputs[at[KJ_CSR_VALUES]] = (kj_blob){values, arrays[KJ_CSR_VALUES]->bytes};
    return KJIT_OK;
}

kjit_status kj_fill_matrices(kj_arena *arena, const kj_problem *problem, uint64_t seed, kj_blob *inputs)
{
    KJ_EACH (decl, problem->op->signature)
        if (decl->kind == KJ_DECL_CSR)
            KJ_TRY(fill_matrix(arena, problem, decl->name, seed, inputs));
    return KJIT_OK;
}

/* ---- Rounding ---- */

/* Of the finite values other than 0; or 0, if there are none or their squares are out of range. */
static double root_mean_square(kj_dtype dtype, const char *data, size_t total)
{
    double values[BLOCK_ELEMENTS], squares = 0;
    size_t counted = 0;
    for (size_t first = 0; first < total; first += BLOCK_ELEMENTS) {
        size_t count = block_length(first, total);
        kj_dtype_widen(dtype, data + first * kj_dtype_bytes(dtype), count, values);
        for (size_t i = 0; i < count; i++) {
            if (isfinite(values[i]) && values[i] != 0) {
                squares += values[i] * values[i];
                counted++;
            }
        }
    }
    return isnormal(squares) ? sqrt(squares / (double)counted) : 0;
}

static void round_blocks(kj_dtype dtype, double most, double step, size_t total, void *data)
{
    double values[BLOCK_ELEMENTS];
    for (size_t first = 0; first < total; first += BLOCK_ELEMENTS) {
        size_t count = block_length(first, total);
        char *block = (char *)data + first * kj_dtype_bytes(dtype);
        kj_dtype_widen(dtype, block, count, values);
        for (size_t i = 0; i < count; i++)
            if (isfinite(values[i]))
                values[i] = fmax(-most, fmin(rint(values[i] / step) * step, most));
        kj_dtype_narrow(dtype, values, count, block);
    }
}

static void round_shorts(kj_dtype dtype, double most, double step, size_t total, uint16_t *data)
{
    uint16_t table[SHORT_VALUES];
    for (size_t i = 0; i < SHORT_VALUES; i++)
        table[i] = (uint16_t)i;
    round_blocks(dtype, most, step, SHORT_VALUES, table);
    for (size_t i = 0; i < total; i++)
        data[i] = table[data[i]];
}

void kj_round_for_tuning(const kj_array *array, void *values)
{
    if (!array->tuning_bits || !kj_dtype_is_float(array->dtype))
        return;
    size_t item_bytes = kj_dtype_bytes(array->dtype), total = array->bytes / item_bytes;
    double rms = root_mean_square(array->dtype, values, total);
    if (rms == 0)
        return;

    double most = exp2(ceil(log2(2 * rms))), step = most / exp2((double)array->tuning_bits);
    if (item_bytes == sizeof(uint16_t))
        round_shorts(array->dtype, most, step, total, values);
    else
        round_blocks(array->dtype, most, step, total, values);
}
