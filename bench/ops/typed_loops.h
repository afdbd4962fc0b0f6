/* The part of loops.c that is compiled for each dtype, REAL. TYPED gives a name the dtype's suffix. */

typedef int TYPED(mkl_mv)(int operation, REAL alpha, void *matrix, description, const REAL *x, REAL beta, REAL *y);
typedef int TYPED(mkl_trsv)(int operation, REAL alpha, void *matrix, description, const REAL *b, REAL *x);

EXPORTED int TYPED(bench_mkl_mv)(TYPED(mkl_mv) * mv, int operation, void *matrix, description kind, const REAL *x,
                                 REAL *y, int calls);
EXPORTED int TYPED(bench_mkl_trsv)(TYPED(mkl_trsv) * trsv, int operation, void *matrix, description kind, const REAL *b,
                                   REAL *x, int calls);

/* Substitution as a textbook has it. The matrix is only a triangle, so each row's pivot is at one of its ends. */
EXPORTED int TYPED(bench_serial_trsv)(int32_t n, bool is_upper, const int32_t *offsets, const int32_t *columns,
                                      const REAL *values, const REAL *b, REAL *restrict x, int calls);

int TYPED(bench_mkl_mv)(TYPED(mkl_mv) * mv, int operation, void *matrix, description kind, const REAL *x, REAL *y,
                        int calls)
{
    int status = 0;
    for (int call = 0; call < calls && !status; call++)
        status = mv(operation, 1, matrix, kind, x, 0, y);
    return status;
}

int TYPED(bench_mkl_trsv)(TYPED(mkl_trsv) * trsv, int operation, void *matrix, description kind, const REAL *b, REAL *x,
                          int calls)
{
    int status = 0;
    for (int call = 0; call < calls && !status; call++)
        status = trsv(operation, 1, matrix, kind, b, x);
    return status;
}

/* Either way, a row's terms are taken from the oldest to the newest, so that only the last waits for the row before. */
int TYPED(bench_serial_trsv)(int32_t n, bool is_upper, const int32_t *offsets, const int32_t *columns,
                             const REAL *values, const REAL *b, REAL *restrict x, int calls)
{
    for (int call = 0; call < calls && !is_upper; call++) {
        for (int32_t row = 0; row < n; row++) {
            int32_t pivot = offsets[row + 1] - 1;
            REAL rest = b[row];
            for (int32_t at = offsets[row]; at < pivot; at++)
                rest -= values[at] * x[columns[at]];
            x[row] = rest / values[pivot];
        }
    }
    for (int call = 0; call < calls && is_upper; call++) {
        for (int32_t row = n - 1; row >= 0; row--) {
            int32_t pivot = offsets[row];
            REAL rest = b[row];
            for (int32_t at = offsets[row + 1] - 1; at > pivot; at--)
                rest -= values[at] * x[columns[at]];
            x[row] = rest / values[pivot];
        }
    }
    return 0;
}
