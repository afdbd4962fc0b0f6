/* The sparse tables' matrices and right answers, for matrix.py. It needs only the C library, since scripts/gpu-check
 * compiles it alone for machines that have no NumPy. Everything random depends only on its place. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

/* Compressed sparse rows, each in order of column. */
typedef struct csr {
    int32_t m, n;
    int32_t *offsets, *columns;
    double *values;
} csr;

/* Each of these makes the pattern of `out`, whose m and n are set. It counts, and fills only the offsets, if the
 * columns are null. A stencil has 5 points on a square grid, or 7 or 27 on a cube. */
EXPORTED void bench_stencil(int points, int side, csr *out);
EXPORTED void bench_banded(csr *out);
EXPORTED void bench_powerlaw(csr *out);
EXPORTED void bench_triangle(const csr *whole, bool is_upper, csr *out); /* with all of the diagonal */

/* Values from -1 to 1; but a dominant diagonal's are 1 more than the rest of their row's sizes. */
EXPORTED void bench_fill_matrix(bool is_symmetric, bool is_dominant, csr *out);
EXPORTED void bench_fill_vector(int32_t count, double *out);

/* `out` has its arrays, and its offsets are zero. */
EXPORTED void bench_transpose(const csr *matrix, csr *out);

EXPORTED void bench_multiply(const csr *matrix, const double *x, double *y);
EXPORTED void bench_solve(const csr *triangle, bool is_upper, const double *b, double *x);

/* A Matrix Market file, with the values cut to six places. False if it could not be written. */
EXPORTED bool bench_write(const csr *matrix, bool is_symmetric, const char *path);

enum {
    HALF_BAND = 16,
    LEAST_DEGREE = 5, /* of a power law, whose mean is three times that */
    DEGREE_SEED = -1, /* in place of a column */
    VECTOR_SEED = -2,
};

/* From 0 to 1, and never either. SplitMix64. */
static double uniform(int32_t row, int32_t column)
{
    uint64_t bits = (((uint64_t)(uint32_t)row << 32 | (uint32_t)column) + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

static void start_row(csr *out, int32_t row)
{
    out->offsets[row + 1] = out->offsets[row];
}

static void append(csr *out, int32_t row, int32_t column)
{
    int32_t place = out->offsets[row + 1]++;
    if (out->columns)
        out->columns[place] = column;
}

static bool is_within(int32_t place, int32_t size)
{
    return place >= 0 && place < size;
}

void bench_stencil(int points, int side, csr *out)
{
    int32_t planes = out->m / side / side, most_steps = points == 27 ? 3 : 1;
    for (int32_t row = 0; row < out->m; row++) {
        int32_t x = row % side, y = row / side % side, z = row / side / side;
        start_row(out, row);
        for (int dz = -1; dz <= 1; dz++)
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    if (abs(dx) + abs(dy) + abs(dz) <= most_steps && is_within(x + dx, side) &&
                        is_within(y + dy, side) && is_within(z + dz, planes))
                        append(out, row, row + (dz * side + dy) * side + dx);
    }
}

void bench_banded(csr *out)
{
    for (int32_t row = 0; row < out->m; row++) {
        start_row(out, row);
        for (int32_t column = row - HALF_BAND; column <= row + HALF_BAND; column++)
            if (is_within(column, out->n))
                append(out, row, column);
    }
}

/* The lengths of both rows and columns follow a power law of exponent 2.5. Long rows are anywhere, and long columns
 * come first, as the oldest nodes of a grown graph do. A row takes a column from each of so many equally likely spans,
 * and so needs no sorting. */
void bench_powerlaw(csr *out)
{
    for (int32_t row = 0; row < out->m; row++) {
        int32_t degree = (int32_t)fmin(LEAST_DEGREE * pow(uniform(row, DEGREE_SEED), -2.0 / 3) + 0.5, out->n);
        start_row(out, row);
        for (int32_t span = 0, previous = -1; span < degree; span++) {
            double place = (span + uniform(~row, span)) / degree;
            int32_t column = (int32_t)(place * place * place * out->n);
            if (column > previous && column < out->n)
                append(out, row, previous = column);
        }
    }
}

void bench_triangle(const csr *whole, bool is_upper, csr *out)
{
    for (int32_t row = 0; row < out->m; row++) {
        start_row(out, row);
        if (is_upper)
            append(out, row, row);
        for (int32_t at = whole->offsets[row]; at < whole->offsets[row + 1]; at++)
            if (is_upper ? whole->columns[at] > row : whole->columns[at] < row)
                append(out, row, whole->columns[at]);
        if (!is_upper)
            append(out, row, row);
    }
}

void bench_fill_matrix(bool is_symmetric, bool is_dominant, csr *out)
{
    for (int32_t row = 0; row < out->m; row++) {
        double others = 0, *pivot = NULL;
        for (int32_t at = out->offsets[row]; at < out->offsets[row + 1]; at++) {
            int32_t column = out->columns[at];
            out->values[at] = 2 * (is_symmetric && column > row ? uniform(column, row) : uniform(row, column)) - 1;
            if (column == row)
                pivot = &out->values[at];
            else
                others += fabs(out->values[at]);
        }
        if (is_dominant && pivot)
            *pivot = 1 + others;
    }
}

void bench_fill_vector(int32_t count, double *out)
{
    for (int32_t i = 0; i < count; i++)
        out[i] = 2 * uniform(i, VECTOR_SEED) - 1;
}

/* Each offset starts at its row's end, and is back at the start once the row is filled. */
void bench_transpose(const csr *matrix, csr *out)
{
    for (int32_t at = 0; at < matrix->offsets[matrix->m]; at++)
        out->offsets[matrix->columns[at]]++;
    for (int32_t row = 0; row < out->m; row++)
        out->offsets[row + 1] += out->offsets[row];
    for (int32_t row = matrix->m - 1; row >= 0; row--) {
        for (int32_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++) {
            int32_t place = --out->offsets[matrix->columns[at]];
            out->columns[place] = row;
            out->values[place] = matrix->values[at];
        }
    }
}

void bench_multiply(const csr *matrix, const double *x, double *y)
{
    for (int32_t row = 0; row < matrix->m; row++) {
        double sum = 0;
        for (int32_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++)
            sum += matrix->values[at] * x[matrix->columns[at]];
        y[row] = sum;
    }
}

void bench_solve(const csr *triangle, bool is_upper, const double *b, double *x)
{
    for (int32_t step = 0; step < triangle->m; step++) {
        int32_t row = is_upper ? triangle->m - 1 - step : step;
        double rest = b[row], pivot = 0;
        for (int32_t at = triangle->offsets[row]; at < triangle->offsets[row + 1]; at++) {
            if (triangle->columns[at] == row)
                pivot = triangle->values[at];
            else
                rest -= triangle->values[at] * x[triangle->columns[at]];
        }
        x[row] = rest / pivot;
    }
}

/* Writes backwards from `end`, and gives the new start. printf would take most of a problem's time for tuning. */
static char *put_before(char *end, int64_t number)
{
    int64_t rest = llabs(number);
    do
        *--end = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--end = '-';
    *--end = ' ';
    return end;
}

bool bench_write(const csr *matrix, bool is_symmetric, const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fprintf(file, "%%%%MatrixMarket matrix coordinate real %s\n%d %d %d\n", is_symmetric ? "symmetric" : "general",
            matrix->m, matrix->n, matrix->offsets[matrix->m]);
    char line[64] = {[60] = 'e', '-', '6', '\n'};
    for (int32_t row = 0; row < matrix->m; row++) {
        for (int32_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++) {
            char *start = put_before(&line[60], (int64_t)(matrix->values[at] * 1e6));
            start = put_before(put_before(start, matrix->columns[at] + 1), row + 1) + 1;
            fwrite(start, 1, (size_t)(line + sizeof line - start), file);
        }
    }
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}
