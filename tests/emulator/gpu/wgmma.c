/* wgmma m64nNk16, with both operands in shared memory under the 128-byte swizzle. Each warp does its own 16 rows.
 *
 * From a product's start to its wait, the accumulators' registers hold poison, and neither they nor the operands may
 * change. */
#include "tests/emulator/gpu/state.h"

#include <xxhash.h>

enum { WARP_ROWS = 16, DEPTH = 16, WARPGROUP = 128, SWIZZLE_BYTES = 128, PIECE = 8 /* elements in 16 bytes */ };

/* ---- Operands ---- */

typedef struct tiles {
    uint16_t a[WARP_ROWS][DEPTH], b[EMU_MAX_WGMMA_N][DEPTH];
} tiles;

static unsigned field_bytes(uint64_t descriptor, int shift)
{
    return (unsigned)(descriptor >> shift & 0x3fff) * 16;
}

/* The address of element (mn, k), before the swizzle. Both layouts are made of groups of eight 128-byte lines. */
static unsigned locate(uint64_t descriptor, bool is_mn_major, unsigned mn, unsigned k)
{
    enum { LINE = SWIZZLE_BYTES / 2 };
    unsigned start = field_bytes(descriptor, 0), leading = field_bytes(descriptor, 16),
             stride = field_bytes(descriptor, 32);
    if (is_mn_major)
        return start + mn / LINE * leading + k / 8 * stride + k % 8 * SWIZZLE_BYTES + mn % LINE * 2;
    return start + mn / 8 * stride + mn % 8 * SWIZZLE_BYTES + k * 2;
}

static void read_operand(uint64_t descriptor, bool is_mn_major, unsigned first, unsigned count, uint16_t out[][DEPTH])
{
    const uint64_t offset_fields = 0x3fff3fff3fff;
    EMU_RULE((descriptor & ~offset_fields) == 1ULL << 62,
             "the descriptor %#llx is not of the 128-byte swizzle with no base offset", (unsigned long long)descriptor);
    EMU_RULE(field_bytes(descriptor, 0) % 1024 < SWIZZLE_BYTES, "a wgmma operand at %u does not start its swizzle",
             field_bytes(descriptor, 0));

    for (unsigned mn = 0; mn < count; mn += is_mn_major ? PIECE : 1)
        for (unsigned k = 0; k < DEPTH; k += is_mn_major ? 1 : PIECE) {
            uintptr_t address = emu_swizzle(locate(descriptor, is_mn_major, first + mn, k), SWIZZLE_BYTES);
            const char *piece = emu_shared((unsigned)address, 16, 16);
            emu_check_fenced(piece, 16, "wgmma");
            for (unsigned i = 0; i < PIECE; i++)
                *(is_mn_major ? &out[mn + i][k] : &out[mn][k + i]) = ((const uint16_t *)piece)[i];
        }
}

/* Gives their checksum. */
static uint64_t read_operands(const emu_wgmma_form *form, tiles *out)
{
    read_operand(form->a, form->is_a_mn_major, emu_self->index % WARPGROUP / EMU_WARP * WARP_ROWS, WARP_ROWS, out->a);
    read_operand(form->b, form->is_b_mn_major, 0, form->n, out->b);
    return XXH3_64bits(out, sizeof out->a + form->n * sizeof *out->b);
}

/* ---- Accumulators ---- */

static float *value_of(emu_accumulator *accumulator, unsigned lane, unsigned i)
{
    return &accumulator->values[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2];
}

typedef struct issue {
    float *registers;
    const emu_wgmma_form *form;
} issue;

static emu_accumulator *take_registers(emu_warp *warp, void *const operands[EMU_WARP])
{
    const issue *first = operands[0];
    KJ_EACH (taken, warp->accumulators)
        if (taken->registers[0] == first->registers && taken->n == first->form->n)
            return taken;

    EMU_RULE(warp->is_wgmma_fenced, "wgmma takes its accumulators with no wgmma_fence since the last commit");
    EMU_PUSH(&warp->accumulators, (emu_accumulator){.n = first->form->n});
    emu_accumulator *taken = &warp->accumulators.items[warp->accumulators.count - 1];
    for (unsigned lane = 0; lane < EMU_WARP; lane++) {
        float *registers = taken->registers[lane] = ((const issue *)operands[lane])->registers;
        for (unsigned i = 0; i < taken->n / 2; i++)
            *value_of(taken, lane, i) = registers[i];
        memset(registers, EMU_POISON, taken->n / 2 * sizeof *registers);
    }
    return taken;
}

static bool return_if_awaited(emu_accumulator *taken, unsigned pending_groups)
{
    if (!emu_is_awaited(taken->group, emu_self->warp->wgmma_groups, pending_groups))
        return false;
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        for (unsigned i = 0; i < taken->n / 2; i++) {
            uint32_t bits;
            memcpy(&bits, &taken->registers[lane][i], sizeof bits);
            EMU_RULE(bits == EMU_POISON * 0x01010101U, "lane %u wrote to an accumulator while wgmma had it", lane);
            taken->registers[lane][i] = *value_of(taken, lane, i);
        }
    return true;
}

/* ---- The instructions ---- */

static void multiply(const emu_wgmma_form *form, const tiles *in, emu_accumulator *out)
{
    double a[WARP_ROWS][DEPTH], b[DEPTH];
    for (unsigned i = 0; i < WARP_ROWS * DEPTH; i++)
        a[i / DEPTH][i % DEPTH] = emu_element(form->type, in->a, i);

    for (unsigned column = 0; column < form->n; column++) {
        for (unsigned k = 0; k < DEPTH; k++)
            b[k] = emu_element(form->type, in->b[column], k);
        for (unsigned row = 0; row < WARP_ROWS; row++) {
            double sum = form->accumulates ? out->values[row][column] : 0;
            for (unsigned k = 0; k < DEPTH; k++)
                sum += a[row][k] * b[k];
            out->values[row][column] = emu_round_sum(sum);
        }
    }
}

static void start_product(void *const operands[EMU_WARP])
{
    emu_warp *warp = emu_self->warp;
    const emu_wgmma_form *form = ((const issue *)operands[0])->form;
    EMU_RULE(emu_round_up(emu_self->index + 1, WARPGROUP) <= emu_gpu.block_threads, "wgmma needs a whole warpgroup");
    for (unsigned lane = 1; lane < EMU_WARP; lane++) {
        const emu_wgmma_form *other = ((const issue *)operands[lane])->form;
        EMU_RULE(other->a == form->a && other->b == form->b && other->accumulates == form->accumulates,
                 "lanes 0 and %u give wgmma different operands", lane);
    }

    tiles read;
    EMU_PUSH(&warp->products, (emu_product){warp->wgmma_groups, read_operands(form, &read), *form});
    emu_accumulator *accumulator = take_registers(warp, operands);
    accumulator->group = warp->wgmma_groups;
    multiply(form, &read, accumulator);
}

void emu_wgmma(float *accumulators, const emu_wgmma_form *form)
{
    emu_gather_all(start_product, &(issue){accumulators, form});
}

static void fence(void *const operands[EMU_WARP])
{
    (void)operands;
    emu_self->warp->is_wgmma_fenced = true;
}

void emu_wgmma_fence(void)
{
    emu_gather_all(fence, NULL);
}

static void commit(void *const operands[EMU_WARP])
{
    (void)operands;
    emu_self->warp->wgmma_groups++;
    emu_self->warp->is_wgmma_fenced = false;
}

void emu_wgmma_commit(void)
{
    emu_gather_all(commit, NULL);
}

static bool finish_if_awaited(const emu_product *product, unsigned pending_groups)
{
    if (!emu_is_awaited(product->group, emu_self->warp->wgmma_groups, pending_groups))
        return false;
    tiles read;
    EMU_RULE(read_operands(&product->form, &read) == product->checksum,
             "shared memory changed while wgmma was reading it");
    return true;
}

static void finish(void *const operands[EMU_WARP])
{
    unsigned pending_groups = *(const unsigned *)operands[0];
    EMU_REMOVE_IF(product, emu_self->warp->products, finish_if_awaited(product, pending_groups));
    EMU_REMOVE_IF(taken, emu_self->warp->accumulators, return_if_awaited(taken, pending_groups));
}

void emu_wgmma_wait(unsigned pending_groups)
{
    emu_give_way();
    emu_gather_all(finish, &pending_groups);
}
