/* Solves A x = b by preconditioned conjugate gradients, with kjit's ops alone, and checks the residual.
 *
 * A is the heat equation of a plate made of two materials, or any symmetric positive definite matrix from a Matrix
 * Market file of real coordinates. The preconditioner is symmetric Gauss-Seidel, which solves with each triangle of A
 * itself. Vectors and scalars stay on the device: the host reads one number every few steps, to know when to stop.
 *
 *     example-conjugate_gradients [FILE.mtx] */
#include "check.h"
#include "matrix.h"

#include <math.h>
#include <stdarg.h>

enum { SIDE = 96, STEPS_A_LOOK = 10, MOST_STEPS = 5000, MOST_HANDLES = 32 };
static const double GOAL = 1e-9; /* for the residual's norm, relative to b's */

static kjit_context *ctx;
static kjit_plan *plans[MOST_HANDLES];
static kjit_buffer *buffers[MOST_HANDLES];
static size_t plan_count, buffer_count;

#define RUN(plan, ...)                                                                                                 \
    check(kjit_run(plan, (kjit_arg[]){__VA_ARGS__}, sizeof((kjit_arg[]){__VA_ARGS__}) / sizeof(kjit_arg), NULL))

static kjit_buffer *new_buffer(const void *data, size_t bytes)
{
    check(kjit_buffer_create(ctx, bytes, &buffers[buffer_count]));
    if (data)
        check(kjit_buffer_write(buffers[buffer_count], 0, data, bytes));
    return buffers[buffer_count++];
}

__attribute__((format(printf, 2, 3))) static kjit_plan *new_plan(const kjit_arg csr[3], const char *format, ...)
{
    char spec[256];
    va_list values;
    va_start(values, format);
    vsnprintf(spec, sizeof spec, format, values);
    va_end(values);
    check(kjit_plan_create(ctx, spec, NULL, csr, csr ? 3 : 0, &plans[plan_count]));
    return plans[plan_count++];
}

typedef struct solver {
    kjit_plan *multiply, *forward, *backward, *scale, *dot, *add_part;
    kjit_buffer *diagonal, *half_solved;
} solver;

static solver open_solver(const matrix *a)
{
    size_t n = (size_t)a->n, nnz = (size_t)a->offsets[n];
    kjit_arg csr[] = {kjit_buf("matrix_offsets", new_buffer(a->offsets, (n + 1) * sizeof(int))),
                      kjit_buf("matrix_columns", new_buffer(a->columns, nnz * sizeof(int))),
                      kjit_buf("matrix_values", new_buffer(a->values, nnz * sizeof(double)))};
    return (solver){
        .multiply = new_plan(csr, "spmv m=%zu n=%zu nnz=%zu dtype=f64", n, n, nnz),
        .forward = new_plan(csr, "trsv n=%zu nnz=%zu dtype=f64 uplo=lower", n, nnz),
        .backward = new_plan(csr, "trsv n=%zu nnz=%zu dtype=f64 uplo=upper", n, nnz),
        .scale = new_plan(NULL, "map shape=%zu dtype=f64 expr='u * v'", n),
        .dot = new_plan(NULL, "reduce shape=%zu dtype=f64 fn=sum expr='u * v'", n),
        .add_part = new_plan(NULL,
                             "map shape=%zu dtype=f64 expr='u + (sign * top / bottom * v if bottom else 0)' sign=1.0 "
                             "top_shape=1 bottom_shape=1",
                             n),
        .diagonal = new_buffer(a->diagonal, n * sizeof(double)),
        .half_solved = new_buffer(NULL, n * sizeof(double)),
    };
}

/* z = U⁻¹ D L⁻¹ r, where the triangles L and U include the diagonal D. */
static void precondition(const solver *s, kjit_buffer *r, kjit_buffer *z)
{
    RUN(s->forward, kjit_buf("b", r), kjit_buf("x", s->half_solved));
    RUN(s->scale, kjit_buf("u", s->half_solved), kjit_buf("v", s->diagonal), kjit_buf("out", s->half_solved));
    RUN(s->backward, kjit_buf("b", s->half_solved), kjit_buf("x", z));
}

static void dot(const solver *s, kjit_buffer *u, kjit_buffer *v, kjit_buffer *out)
{
    RUN(s->dot, kjit_buf("u", u), kjit_buf("v", v), kjit_buf("out", out));
}

/* out = u + sign * top / bottom * v, where top and bottom are single numbers on the device. */
static void add_part(const solver *s, kjit_buffer *u, double sign, kjit_buffer *top, kjit_buffer *bottom,
                     kjit_buffer *v, kjit_buffer *out)
{
    RUN(s->add_part, kjit_buf("u", u), kjit_float("sign", sign), kjit_buf("top", top), kjit_buf("bottom", bottom),
        kjit_buf("v", v), kjit_buf("out", out));
}

/* `solution` starts as zeros. Gives the number of steps. */
static int solve(const matrix *a, const double *b, double *solution)
{
    const solver s = open_solver(a);
    size_t bytes = (size_t)a->n * sizeof(double);
    kjit_buffer *x = new_buffer(solution, bytes), *r = new_buffer(b, bytes), *z = new_buffer(NULL, bytes);
    kjit_buffer *p = new_buffer(NULL, bytes), *ap = new_buffer(NULL, bytes), *p_ap = new_buffer(NULL, sizeof(double));
    kjit_buffer *r_z[] = {new_buffer(NULL, sizeof(double)), new_buffer(NULL, sizeof(double))};
    kjit_buffer *r_r = new_buffer(NULL, sizeof(double));

    precondition(&s, r, p);
    dot(&s, r, p, r_z[0]);
    double first_squares = 0, squares = 0;
    int step = 0;
    for (; step < MOST_STEPS; step++) {
        if (step % STEPS_A_LOOK == 0) {
            dot(&s, r, r, r_r);
            check(kjit_buffer_read(r_r, 0, &squares, sizeof squares));
            first_squares = step ? first_squares : squares;
            if (!(squares > GOAL * GOAL / 100 * first_squares)) /* the true residual lags behind this one */
                break;
        }
        kjit_buffer *now = r_z[step % 2], *next = r_z[1 - step % 2];
        RUN(s.multiply, kjit_buf("x", p), kjit_buf("y", ap));
        dot(&s, p, ap, p_ap);
        add_part(&s, x, 1, now, p_ap, p, x);
        add_part(&s, r, -1, now, p_ap, ap, r);
        precondition(&s, r, z);
        dot(&s, r, z, next);
        add_part(&s, z, 1, next, now, p, p);
    }
    check(kjit_buffer_read(x, 0, solution, bytes));
    return step;
}

/* |b - A x| / |b|, worked out on the host. */
static double residual(const matrix *a, const double *b, const double *x)
{
    double squares = 0, b_squares = 0;
    for (int row = 0; row < a->n; row++) {
        double rest = b[row];
        for (int at = a->offsets[row]; at < a->offsets[row + 1]; at++)
            rest -= a->values[at] * x[a->columns[at]];
        squares += rest * rest;
        b_squares += b[row] * b[row];
    }
    return sqrt(squares / b_squares);
}

int main(int argc, char **argv)
{
    matrix a = argc > 1 ? read_matrix(argv[1]) : plate_matrix(SIDE);
    double *b = new_zeros(a.n, sizeof *b), *x = new_zeros(a.n, sizeof *x);
    for (int row = 0; row < a.n; row++)
        b[row] = a.diagonal[row] * sin(row + 1);

    check(kjit_open(NULL, &ctx));
    int steps = solve(&a, b, x);
    double left = residual(&a, b, x);
    printf("unknowns: %d\nsteps: %d\nresidual: %.2g, which is %s %g\n", a.n, steps, left,
           left < GOAL ? "below" : "NOT below", GOAL);

    while (plan_count)
        kjit_plan_destroy(plans[--plan_count]);
    while (buffer_count)
        kjit_buffer_destroy(buffers[--buffer_count]);
    kjit_close(ctx);
    free_matrix(&a);
    free(b);
    free(x);
    return left < GOAL ? EXIT_SUCCESS : EXIT_FAILURE;
}
