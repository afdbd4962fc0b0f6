/* The helpers of sm75.kjh and sm80.kjh, against plain computations. */
#include "tests/emulator/fixture.h"
#include "tests/emulator/samples/mistakes.h"

#include <math.h>

static CUmodule open_sample(int arch)
{
    open_gpu(arch);
    return load_sample("mma.cu", "");
}

START_TEST(ldmatrix_deals_each_row_to_four_lanes)
{
    CUfunction kernel = kernel_of(open_sample(75), "load_matrices");
    CUdeviceptr out = upload(NULL, sizeof(uint16_t[4][8][8]));
    for (int count = 1; count <= 4; count *= 2)
        for (int is_transposed = 0; is_transposed < 2; is_transposed++) {
            assert_cuda(RUN(kernel, GRID(1, .block = 32), &out, &count, &is_transposed));
            uint16_t(*got)[8][8] = download(out, sizeof(uint16_t[4][8][8]));
            for (int i = 0; i < count * 64; i++) {
                int matrix = i / 64, row = i / 8 % 8, column = i % 8;
                ck_assert_int_eq(is_transposed ? got[matrix][column][row] : got[matrix][row][column],
                                 (31 - 8 * matrix - row) * 8 + column);
            }
        }
}
END_TEST

static CUdeviceptr upload_matrix(unsigned matrix, unsigned rows, unsigned columns)
{
    float *values = KJ_NEW(arena, float, (size_t)rows *columns);
    for (unsigned i = 0; i < rows * columns; i++)
        values[i] = (float)entry(matrix, i / columns, i % columns);
    return upload(values, sizeof(float) * rows * columns);
}

static int count_wrong_sums(CUmodule module, const char *kernel, unsigned depth, int mistake)
{
    enum { A, B, C };
    CUdeviceptr a = upload_matrix(A, 16, depth), b = upload_matrix(B, depth, 8), c = upload_matrix(C, 16, 8);
    assert_cuda(RUN(kernel_of(module, kernel), GRID(1, .block = 32), &a, &b, &c, &mistake));
    float(*got)[8] = download(c, sizeof(float[16][8]));

    int wrong = 0;
    for (unsigned row = 0; row < 16; row++)
        for (unsigned column = 0; column < 8; column++) {
            int sum = entry(C, row, column);
            for (unsigned k = 0; k < depth; k++)
                sum += entry(A, row, k) * entry(B, k, column);
            wrong += got[row][column] != (float)sum;
        }
    return wrong;
}

START_TEST(turing_multiplies_f16)
{
    ck_assert_int_eq(count_wrong_sums(open_sample(75), "multiply_k8_f16", 8, NO_MISTAKE), 0);
}
END_TEST

START_TEST(ampere_multiplies_every_type)
{
    CUmodule module = open_sample(80);
    ck_assert_int_eq(count_wrong_sums(module, "multiply_f16", 16, NO_MISTAKE), 0);
    ck_assert_int_eq(count_wrong_sums(module, "multiply_bf16", 16, NO_MISTAKE), 0);
    ck_assert_int_eq(count_wrong_sums(module, "multiply_tf32", 8, NO_MISTAKE), 0);
    ck_assert_int_eq(count_wrong_sums(module, "multiply_i8", 32, NO_MISTAKE), 0);
}
END_TEST

START_TEST(wrong_fragment_index_gives_wrong_sums)
{
    ck_assert_int_gt(count_wrong_sums(open_sample(80), "multiply_f16", 16, SWAPS_FRAGMENTS), 64);
}
END_TEST

static const struct {
    float value;
    uint32_t f16, bf16, tf32;
    float from_f16;
} ROUNDINGS[] = {
    {-1.5F, 0xbe00, 0xbfc0, 0xbfc00000, -1.5F},
    {0x1.002p0F, 0x3c00, 0x3f80, 0x3f802000, 1},          /* a tie: f16 goes to even, and tf32 away from zero */
    {0x1.006p0F, 0x3c02, 0x3f80, 0x3f804000, 0x1.008p0F}, /* another */
    {0x1.03p0F, 0x3c0c, 0x3f82, 0x3f818000, 0x1.03p0F},   /* a tie for bf16 */
    {65519, 0x7bff, 0x4780, 0x477fe000, 65504},
    {65520, 0x7c00, 0x4780, 0x47800000, INFINITY},
    {0x1.8p-24F, 0x0002, 0x33c0, 0x33c00000, 0x1p-23F},
    {0x1p-25F, 0x0000, 0x3300, 0x33000000, 0},
};

START_TEST(conversions_round_to_nearest)
{
    CUfunction kernel = kernel_of(open_sample(80), "convert");
    CUdeviceptr out = upload(NULL, sizeof(uint32_t[4]));
    for (size_t i = 0; i < KJ_COUNT(ROUNDINGS); i++) {
        assert_cuda(RUN(kernel, GRID(1, .block = 1), &out, &(float){ROUNDINGS[i].value}));
        const uint32_t *got = download(out, sizeof(uint32_t[4]));
        ck_assert_uint_eq(got[0], ROUNDINGS[i].f16);
        ck_assert_uint_eq(got[1], ROUNDINGS[i].bf16 << 16);
        ck_assert_uint_eq(got[2], ROUNDINGS[i].tf32);
        ck_assert_mem_eq(&got[3], &ROUNDINGS[i].from_f16, sizeof(float));
    }
}
END_TEST

START_TEST(cp_async_lands_no_sooner_than_its_wait)
{
    static const char FIRST[16] = "abcde", SECOND[16] = "qrstuvwxyz01";
    char poison[16];
    memset(poison, 0xff, sizeof poison);
    CUfunction kernel = kernel_of(open_sample(80), "copy_in_groups");
    CUdeviceptr from = upload("abcdefghijklmnopqrstuvwxyz01", 28), out = upload(NULL, 64);

    assert_cuda(RUN(kernel, GRID(1, .block = 1), &from, &out, &(int){NO_MISTAKE}));
    char(*got)[16] = download(out, 64);
    ck_assert_mem_eq(got[0], FIRST, 16);
    ck_assert_mem_eq(got[1], poison, 16);
    ck_assert_mem_eq(got[2], FIRST, 16);
    ck_assert_mem_eq(got[3], SECOND, 16);

    assert_cuda(RUN(kernel, GRID(1, .block = 1), &from, &out, &(int){DROPS_WAIT}));
    ck_assert_mem_eq(download(out, 16), poison, 16);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ldmatrix_deals_each_row_to_four_lanes);
    tcase_add_test(tests, turing_multiplies_f16);
    tcase_add_test(tests, ampere_multiplies_every_type);
    tcase_add_test(tests, wrong_fragment_index_gives_wrong_sums);
    tcase_add_test(tests, conversions_round_to_nearest);
    tcase_add_test(tests, cp_async_lands_no_sooner_than_its_wait);
}
