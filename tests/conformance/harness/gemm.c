#include "tests/conformance/harness/model.h"

#include <inttypes.h>
#include <math.h>

/* Adds the layout of one matrix: dense, or with gaps between its rows and between the matrices of a batch. */
static void draw_layout(kj_random *random, char name, int64_t rows, int64_t columns, kj_text *spec)
{
    static const int64_t gaps[] = {0, 0, 0, 0, 1, 3, 16, 16};
    int64_t ld = columns + MODEL_PICK(random, gaps), stride = rows * ld + MODEL_PICK(random, gaps);
    bool is_repeated = name != 'c' && kj_random_below(random, 5) == 0;
    kj_text_add(spec, " ld%c=%" PRId64 " stride_%c=%" PRId64, name, ld, name, is_repeated ? 0 : stride);
}

static void draw(kj_random *random, size_t index, int64_t most, kj_text *spec)
{
    static const char *const types[] = {"dtype=f32", "dtype=f32", "dtype=f64"};
    static const char *const extras[] = {"", "", "alpha=-2", "beta=1", "alpha=3 beta=-2", "batch=3", "batch=2 beta=2"};
    int64_t m = index == 10 ? 0 : model_draw_size(random, most), n = index == 13 ? 0 : model_draw_size(random, most);
    int64_t k = index == 7 ? 0 : model_draw_size(random, 2 * most);
    int ta = (int)(index & 1), tb = (int)(index >> 1 & 1);

    kj_text_add(spec, " m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " ta=%d tb=%d %s %s", m, n, k, ta, tb,
                types[index % KJ_COUNT(types)], MODEL_PICK(random, extras));
    draw_layout(random, 'a', ta ? k : m, ta ? m : k, spec);
    draw_layout(random, 'b', tb ? n : k, tb ? k : n, spec);
    draw_layout(random, 'c', m, n, spec);
}

/* A batch of matrices, as the product sees them. */
typedef struct view {
    model_array *array;
    size_t per_matrix, per_row, per_column;
} view;

static view view_of(kj_words keys, model_arrays arrays, const char *name, const char *ld, const char *stride,
                    bool is_transposed)
{
    size_t step = (size_t)model_number(keys, ld, 0);
    return (view){model_array_named(arrays, name), (size_t)model_number(keys, stride, 0), is_transposed ? 1 : step,
                  is_transposed ? step : 1};
}

static size_t place(view v, size_t matrix, size_t row, size_t column)
{
    return matrix * v.per_matrix + row * v.per_row + column * v.per_column;
}

static void compute(kj_words keys, model_arrays arrays)
{
    size_t m = (size_t)model_number(keys, "m", 0), n = (size_t)model_number(keys, "n", 0);
    size_t k = (size_t)model_number(keys, "k", 0), batch = (size_t)model_number(keys, "batch", 1);
    double alpha = model_number(keys, "alpha", 1), beta = model_number(keys, "beta", 0);
    view a = view_of(keys, arrays, "a", "lda", "stride_a", model_number(keys, "ta", 0) != 0);
    view b = view_of(keys, arrays, "b", "ldb", "stride_b", model_number(keys, "tb", 0) != 0);
    view c = view_of(keys, arrays, "c", "ldc", "stride_c", false);

    for (size_t at = 0; at < batch * m * n; at++) {
        size_t matrix = at / (m * n), i = at / n % m, j = at % n, to = place(c, matrix, i, j);
        double sum = beta == 0 ? 0 : beta * c.array->values[to], magnitude = fabs(sum);
        for (size_t p = 0; p < k; p++) {
            double term = alpha * a.array->values[place(a, matrix, i, p)] * b.array->values[place(b, matrix, p, j)];
            sum += term;
            magnitude += fabs(term);
        }
        c.array->values[to] = sum;
        c.array->slack[to] = 4 * kj_dtype_epsilon(c.array->dtype) * magnitude;
    }
}

const model gemm_model = {"gemm", draw, compute};
