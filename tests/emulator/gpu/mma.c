/* ldmatrix, stmatrix and mma.sync.
 *
 * All are built from one unit, a matrix of 8 rows of 16 bytes that a warp holds in one register: lane l has bytes
 * 4 * (l % 4) and up of row l / 4. */
#include "tests/emulator/gpu/state.h"

enum { ROWS = 8, ROW_BYTES = 16, LANES_PER_ROW = 4, MAX_K = 32 };

/* ---- Moving matrices ---- */

typedef struct matrix_move {
    uint16_t *halves; /* of the registers */
    char *row;
    unsigned count;
    bool is_transposed, is_load;
} matrix_move;

/* Lane 8 * m + r has named row r of matrix m. */
static void move_matrices(void *const operands[EMU_WARP])
{
    for (unsigned lane = 0; lane < EMU_WARP; lane++) {
        const matrix_move *move = operands[lane];
        for (unsigned half = 0; half < 2 * move->count; half++) {
            unsigned row = lane / LANES_PER_ROW, column = lane % LANES_PER_ROW * 2 + half % 2;
            const matrix_move *namer = operands[half / 2 * ROWS + (move->is_transposed ? column : row)];
            uint16_t *element = (uint16_t *)namer->row + (move->is_transposed ? row : column);
            if (move->is_load)
                move->halves[half] = *element;
            else
                *element = move->halves[half];
        }
    }
}

/* The addresses of lanes that name no row are checked too, as sm_75 needs them valid. */
void emu_ldmatrix(unsigned *registers, unsigned count, unsigned address, int is_transposed)
{
    uint16_t *halves = (uint16_t *)registers;
    matrix_move move = {halves, emu_shared(address, ROW_BYTES, ROW_BYTES), count, is_transposed, true};
    emu_gather_all(move_matrices, &move);
}

void emu_stmatrix(const unsigned *registers, unsigned count, unsigned address, int is_transposed)
{
    matrix_move move = {(uint16_t *)registers, emu_shared(address, ROW_BYTES, ROW_BYTES), count, is_transposed, false};
    if (emu_self->lane < count * ROWS)
        emu_note_store(move.row, ROW_BYTES);
    emu_gather_all(move_matrices, &move);
}

/* ---- Multiplying ---- */

typedef struct fragments {
    emu_type type;
    unsigned steps;
    void *accumulators;
    const unsigned *a, *b;
} fragments;

typedef struct tiles {
    double a[2 * ROWS][MAX_K], b[ROWS][MAX_K]; /* b as n by k */
} tiles;

/* Register 2 * s + h of A is the matrix of rows 8 * h and up at step s along k, and register s of B is that step. */
static void unpack(const fragments *own, unsigned lane, tiles *out)
{
    unsigned per_register = 4 / emu_type_bytes(own->type), row = lane / LANES_PER_ROW;
    for (size_t step = 0; step < own->steps; step++)
        for (unsigned i = 0; i < per_register; i++) {
            size_t k = (step * LANES_PER_ROW + lane % LANES_PER_ROW) * per_register + i;
            out->a[row][k] = emu_element(own->type, &own->a[2 * step], i);
            out->a[row + ROWS][k] = emu_element(own->type, &own->a[2 * step + 1], i);
            out->b[row][k] = emu_element(own->type, &own->b[step], i);
        }
}

static void accumulate(const fragments *own, unsigned lane, const tiles *in)
{
    unsigned depth = own->steps * ROW_BYTES / emu_type_bytes(own->type);
    for (unsigned i = 0; i < 4; i++) {
        const double *a = in->a[lane / LANES_PER_ROW + i / 2 * ROWS], *b = in->b[lane % LANES_PER_ROW * 2 + i % 2];
        double sum = 0;
        for (unsigned k = 0; k < depth; k++)
            sum += a[k] * b[k];
        if (own->type == EMU_S8)
            ((uint32_t *)own->accumulators)[i] += (uint32_t)(int32_t)sum;
        else
            ((float *)own->accumulators)[i] = emu_round_sum(((float *)own->accumulators)[i] + sum);
    }
}

static void multiply(void *const operands[EMU_WARP])
{
    static tiles unpacked;
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        unpack(operands[lane], lane, &unpacked);
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        accumulate(operands[lane], lane, &unpacked);
}

void emu_mma(emu_type type, unsigned steps, void *accumulators, const unsigned *a, const unsigned *b)
{
    emu_gather_all(multiply, &(fragments){type, steps, accumulators, a, b});
}
