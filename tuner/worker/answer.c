#include "tuner/worker/answer.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 1024 };

/* An array's elements as bits, since NaNs and large integers can't be told apart as doubles. */
static inline uint64_t bits_at(const uint8_t *data, size_t index, size_t item_bytes)
{
    uint64_t bits = 0;
    switch (item_bytes) { /* a constant size makes each copy one load */
    case 1:
        return data[index];
    case 2:
        memcpy(&bits, data + 2 * index, 2);
        return bits;
    case 4:
        memcpy(&bits, data + 4 * index, 4);
        return bits;
    default:
        memcpy(&bits, data + 8 * index, 8);
        return bits;
    }
}

static inline uint64_t poison_bits(size_t item_bytes)
{
    return UINT64_MAX >> (64 - 8 * item_bytes);
}

static inline uint64_t bits_before(const kj_answer *answer, size_t index, size_t item_bytes)
{
    return answer->before ? bits_at(answer->before, index, item_bytes) : poison_bits(item_bytes);
}

static inline bool is_padding(const kj_answer *answer, size_t index)
{
    return answer->is_element && !answer->is_element[index];
}

static size_t block_length(size_t first, size_t end)
{
    return end - first < BLOCK_ELEMENTS ? end - first : BLOCK_ELEMENTS;
}

kjit_status kj_mark_elements(kj_arena *arena, const kj_array *array, const uint8_t **out)
{
    size_t span = array->bytes / kj_dtype_bytes(array->dtype);
    uint8_t *marks = NULL;
    if ((size_t)kj_shape_count(&array->shape) != span) {
        KJ_NEED(marks = kj_alloc(arena, span, 1));
        kj_strided_copy(&array->shape, 1, marks, array->strides, &(uint8_t){1}, (int64_t[KJ_MAX_RANK]){0});
    }
    *out = marks;
    return KJIT_OK;
}

kj_margin kj_answer_margin(const kj_answer *answer)
{
    return answer->margin.is_stated
               ? answer->margin
               : (kj_margin){.absolute = answer->tolerance * answer->rms, .relative = answer->tolerance};
}

void kj_answer_forgo(kj_answer *answer)
{
    if (answer->before)
        memcpy(answer->want, answer->before, answer->array->bytes);
    else
        memset(answer->want, KJ_POISON, answer->array->bytes);
    answer->is_sample = true;
}

void kj_answer_expect(kj_answer *answer, const uint8_t *buffer)
{
    const kj_array *array = answer->array;
    kj_answer_forgo(answer);
    kj_strided_copy(&array->shape, kj_dtype_bytes(array->dtype), answer->want, array->strides, buffer, array->strides);
    answer->is_sample = false;
}

/* Squares are summed in units of the largest value so far, so that they neither overflow nor vanish. */
typedef struct square_sum {
    double largest, sum, count;
} square_sum;

static void add_square(square_sum *squares, double value)
{
    double size = fabs(value);
    if (size > squares->largest) {
        squares->sum *= pow(squares->largest / size, 2);
        squares->largest = size;
    }
    if (size > 0)
        squares->sum += pow(size / squares->largest, 2);
    squares->count++;
}

bool kj_answer_study(kj_answer *answer)
{
    size_t item_bytes = kj_dtype_bytes(answer->array->dtype), span = answer->array->bytes / item_bytes;
    square_sum squares = {0};
    bool is_telling = false;
    for (size_t first = 0; first < span; first += BLOCK_ELEMENTS) {
        double values[BLOCK_ELEMENTS];
        size_t count = block_length(first, span);
        kj_dtype_widen(answer->array->dtype, answer->want + first * item_bytes, count, values);
        for (size_t i = 0; i < count; i++) {
            bool is_new = bits_at(answer->want, first + i, item_bytes) != bits_before(answer, first + i, item_bytes);
            if (!isfinite(values[i]) || is_padding(answer, first + i) || (answer->is_sample && !is_new))
                continue;
            add_square(&squares, values[i]);
            is_telling |= is_new && values[i] != 0;
        }
    }
    answer->rms = squares.count > 0 ? squares.largest * sqrt(squares.sum / squares.count) : 0;
    return is_telling;
}

bool kj_holds_poison(const kj_array *array, const uint8_t *data)
{
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    size_t span = kj_dtype_is_float(array->dtype) ? array->bytes / item_bytes : 0;
    for (size_t i = 0; i < span; i++)
        if (bits_at(data, i, item_bytes) == poison_bits(item_bytes))
            return true;
    return false;
}

kjit_status kj_check_written(const kj_answer *answer)
{
    const kj_array *array = answer->array;
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    if (answer->is_sample || answer->before || !kj_dtype_is_float(array->dtype))
        return KJIT_OK;
    for (size_t i = 0; i < array->bytes / item_bytes; i++)
        if (bits_at(answer->want, i, item_bytes) == poison_bits(item_bytes) && !is_padding(answer, i))
            return KJ_FAIL(KJIT_ERROR_TUNING, "it left %s[%zu] unwritten; if that is meant, declare %s as inout",
                           array->name, i, array->name);
    return KJIT_OK;
}

kjit_status kj_check_untouched(const kj_answer *answer, size_t first, size_t count, const uint8_t *got)
{
    const kj_array *array = answer->array;
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    bool is_input = array->role == KJ_IN;
    if (!is_input && !answer->is_element)
        return KJIT_OK;
    if (answer->before && memcmp(got, answer->before + first * item_bytes, count * item_bytes) == 0)
        return KJIT_OK;

    for (size_t i = 0; i < count; i++)
        if ((is_input || is_padding(answer, first + i)) &&
            bits_at(got, i, item_bytes) != bits_before(answer, first + i, item_bytes))
            return KJ_FAIL(KJIT_ERROR_TUNING, "wrote %s[%zu], which is %s", array->name, first + i,
                           is_input ? "an input" : "padding");
    return KJIT_OK;
}

static void add_element(kj_text *text, kj_dtype dtype, uint64_t bits, double value)
{
    if (kj_dtype_is_float(dtype) && bits == poison_bits(kj_dtype_bytes(dtype)))
        kj_text_add(text, "unwritten");
    else if (dtype == KJ_I64)
        kj_text_add(text, "%lld", (long long)bits);
    else if (dtype == KJ_U64)
        kj_text_add(text, "%llu", (unsigned long long)bits);
    else
        kj_text_add(text, "%.*g", dtype == KJ_F64 || !kj_dtype_is_float(dtype) ? 17 : 9, value);
}

/* The check of one result that is not plainly close to the one wanted. */
static kjit_status check_closely(const kj_answer *answer, size_t index, uint64_t got_bits, double got, double want)
{
    kj_dtype dtype = answer->array->dtype;
    size_t item_bytes = kj_dtype_bytes(dtype);
    uint64_t want_bits = bits_at(answer->want, index, item_bytes), poison = poison_bits(item_bytes);
    bool is_float = kj_dtype_is_float(dtype);

    if (answer->is_sample && want_bits == bits_before(answer, index, item_bytes)) {
        if (is_float && got_bits == poison && !is_padding(answer, index))
            return KJ_FAIL(KJIT_ERROR_TUNING, "%s[%zu] is unwritten", answer->array->name, index);
        return KJIT_OK;
    }
    if (got_bits == want_bits || (isnan(got) && isnan(want) && got_bits != poison && want_bits != poison))
        return KJIT_OK;

    KJ_SCRATCH(scratch);
    kj_text text = {.arena = &scratch};
    add_element(&text, dtype, got_bits, got);
    kj_text_add(&text, ", but should be ");
    add_element(&text, dtype, want_bits, want);
    KJ_NEED(kj_text_string(&text));
    return KJ_FAIL(KJIT_ERROR_TUNING, "%s[%zu] is %s", answer->array->name, index, kj_text_string(&text));
}

static kjit_status check_block(const kj_answer *answer, size_t first, size_t count, const uint8_t *got)
{
    kj_dtype dtype = answer->array->dtype;
    size_t item_bytes = kj_dtype_bytes(dtype);
    const uint8_t *want = answer->want + first * item_bytes;
    if (!answer->is_sample && memcmp(got, want, count * item_bytes) == 0)
        return KJIT_OK;

    kj_margin margin = kj_answer_margin(answer);
    double got_values[BLOCK_ELEMENTS], want_values[BLOCK_ELEMENTS];
    kj_dtype_widen(dtype, got, count, got_values);
    kj_dtype_widen(dtype, want, count, want_values);
    for (size_t i = 0; i < count; i++) {
        double error = fabs(got_values[i] - want_values[i]);
        double allowed = margin.absolute + margin.relative * fabs(want_values[i]);
        if (!(kj_dtype_is_float(dtype) && error <= allowed && error < INFINITY))
            KJ_TRY(check_closely(answer, first + i, bits_at(got, i, item_bytes), got_values[i], want_values[i]));
    }
    return KJIT_OK;
}

kjit_status kj_check_results(const kj_answer *answer, size_t first, size_t count, const uint8_t *got)
{
    size_t item_bytes = kj_dtype_bytes(answer->array->dtype);
    for (size_t done = 0; done < count; done += BLOCK_ELEMENTS)
        KJ_TRY(check_block(answer, first + done, block_length(done, count), got + done * item_bytes));
    return KJIT_OK;
}
