/* The helpers of sm90.kjh and wgmma.kjh, against plain computations, and the mistakes that the emulator catches. */
#include "base/dtype.h"
#include "tests/emulator/fixture.h"
#include "tests/emulator/samples/mistakes.h"
#include "tests/support/surroundings.h"

static CUmodule open_sample(void)
{
    open_gpu(90);
    return load_sample("clusters.cu", "");
}

START_TEST(blocks_of_a_cluster_reach_each_others_shared_memory)
{
    CUmodule module = open_sample();
    CUfunction kernel = kernel_of(module, "ask_neighbour"), paired = kernel_of(module, "come_in_pairs");
    CUdeviceptr out = upload(NULL, sizeof(int[12]));
    void *args[] = {&out, &(int){3}};
    assert_cuda(run(kernel, GRID(6, .block = 32, .cluster = 3), args));
    const int answers[] = {0, 1, 1, 2, 2, 0, 0, 4, 1, 5, 2, 3};
    ck_assert_mem_eq(download(out, sizeof answers), answers, sizeof answers);

    assert_cuda(run(paired, GRID(4, .block = 1), args));
    ck_assert_mem_eq(download(out, sizeof(int[4])), ((int[]){0, 1, 0, 1}), sizeof(int[4]));

    const CUresult refused = CUDA_ERROR_INVALID_CLUSTER_SIZE;
    assert_refused(run(kernel, GRID(4, .block = 32, .cluster = 3), args), refused, "not whole clusters");
    assert_refused(run(kernel, GRID(9, .block = 32, .cluster = 9), args), refused, "not 9");
    assert_refused(run(paired, GRID(4, .block = 1, .cluster = 4), args), refused, "another size");

    int clusters;
    CUlaunchConfig config = {.blockDimX = 1024, .blockDimY = 1, .blockDimZ = 1};
    assert_cuda(cuOccupancyMaxActiveClusters(&clusters, paired, &config));
    ck_assert_int_eq(clusters, 4); /* two blocks on each of four multiprocessors */
}
END_TEST

START_TEST(stmatrix_gathers_each_row_from_four_lanes)
{
    CUfunction kernel = kernel_of(open_sample(), "store_matrices");
    CUdeviceptr out = upload(NULL, sizeof(uint16_t[32][8]));
    for (int form = 0; form < 6; form++) {
        int count = 1 << form / 2, is_transposed = form % 2;
        assert_cuda(RUN(kernel, GRID(1, .block = 32), &out, &count, &is_transposed));
        uint16_t(*got)[8] = download(out, sizeof(uint16_t[32][8]));
        for (int i = 0; i < 256; i++) {
            int wanted = is_transposed ? i / 64 * 64 + i % 8 * 8 + i / 8 % 8 : i;
            ck_assert_int_eq(got[31 - i / 8][i % 8], i < 64 * count ? wanted : 0xffff);
        }
    }
}
END_TEST

/* ---- TMA ---- */

typedef struct tensor {
    CUdeviceptr memory;
    cuuint64_t size[3], row_bytes; /* of 16-bit elements */
} tensor;

static CUtensorMap map_of(tensor of, const cuuint32_t box[3], CUtensorMapSwizzle swizzle)
{
    CUtensorMap map;
    assert_cuda(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, 3, (void *)of.memory, of.size,
                                       (cuuint64_t[]){of.row_bytes, of.row_bytes * of.size[1]}, box,
                                       (cuuint32_t[]){1, 1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                       CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

enum { WIDTH = 45, PITCH = 48, HEIGHT = 7, DEPTH = 3 };

/* The source tensor holds each element's place in memory, plus one. */
static int source_at(int x, int y, int z)
{
    bool is_inside = x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT && z >= 0 && z < DEPTH;
    return is_inside ? (z * HEIGHT + y) * PITCH + x + 1 : 0;
}

/* As the PTX ISA draws it: which 16-byte piece of the row stands in each place, for each of 8 rows. */
static const char *const SWIZZLE_128[] = {"01234567", "10325476", "23016745", "32107654",
                                          "45670123", "54761032", "67452301", "76543210"};

START_TEST(tma_swizzles_fills_and_clips)
{
    CUfunction kernel = kernel_of(open_sample(), "move_box");
    bool is_swizzled = _i;
    uint16_t numbers[DEPTH * HEIGHT * PITCH];
    for (size_t i = 0; i < KJ_COUNT(numbers); i++)
        numbers[i] = (uint16_t)(i + 1);
    tensor from = {upload(numbers, sizeof numbers), {WIDTH, HEIGHT, DEPTH}, sizeof(uint16_t[PITCH])}, to = from;
    to.memory = upload(NULL, sizeof numbers);

    const cuuint32_t box[] = {64, 8, 2};
    CUtensorMapSwizzle swizzle = is_swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE;
    CUtensorMap from_map = map_of(from, box, swizzle), to_map = map_of(to, box, swizzle);
    CUdeviceptr out = upload(NULL, 2048);
    int corner[] = {-8, -1, 1};
    assert_cuda(RUN(kernel, GRID(1, .block = 1), &from_map, &to_map, corner, &out));

    const uint16_t *shared = download(out, 2048), *stored = download(to.memory, sizeof numbers);
    for (int i = 0; i < 1024; i++) {
        int row = i / 64, piece = is_swizzled ? SWIZZLE_128[row % 8][i / 8 % 8] - '0' : i / 8 % 8;
        ck_assert_int_eq(shared[i], source_at(piece * 8 + i % 8 - 8, row % 8 - 1, row / 8 + 1));
    }
    for (int i = 0; i < (int)KJ_COUNT(numbers); i++) { /* the box went to (8, 1, 0) */
        int x = i % PITCH, y = i / PITCH % HEIGHT, z = i / PITCH / HEIGHT;
        bool is_written = x >= 8 && x < WIDTH && y >= 1 && z < 2;
        ck_assert_int_eq(stored[i], is_written ? source_at(x - 16, y - 2, z + 1) : 0xffff);
    }

    corner[0] = 4;
    capture_stderr();
    assert_refused(RUN(kernel, GRID(1, .block = 1), &from_map, &to_map, corner, &out), CUDA_ERROR_ILLEGAL_INSTRUCTION,
                   "16-byte boundary");
}
END_TEST

/* ---- A whole gemm ---- */

enum { A, B };
enum { M = 200, N = 120, K = 280, TILES = 5, SHARED_BYTES = 12 * 8192 + 32 };

typedef struct gemm {
    kj_dtype dtype;
    bool is_a_mn_major, is_b_mn_major;
    int mistake;
} gemm;

static CUtensorMap map_of_matrix(CUdeviceptr memory, unsigned rows, unsigned columns)
{
    tensor matrix = {memory, {columns, rows, 1}, columns * sizeof(uint16_t)};
    return map_of(matrix, (cuuint32_t[]){64, 64, 1}, CU_TENSOR_MAP_SWIZZLE_128B);
}

static CUtensorMap operand(unsigned matrix, unsigned count, kj_dtype dtype, bool is_mn_major)
{
    uint16_t *elements = KJ_NEW(arena, uint16_t, (size_t)count * K);
    for (unsigned mn = 0; mn < count; mn++)
        for (unsigned k = 0; k < K; k++)
            kj_dtype_narrow(dtype, &(double){entry(matrix, mn, k)}, 1,
                            &elements[is_mn_major ? k * count + mn : mn * K + k]);
    return map_of_matrix(upload(elements, sizeof(uint16_t[K]) * count), is_mn_major ? K : count,
                         is_mn_major ? count : K);
}

static CUresult run_gemm(gemm form, CUdeviceptr *c)
{
    open_gpu(90);
    const char *lets = kj_format(arena,
                                 "#pragma kjit let narrow = \"%s\"\n#pragma kjit let a_major = %d\n"
                                 "#pragma kjit let b_major = %d\n#pragma kjit let mistake = %d",
                                 kj_dtype_name(form.dtype), form.is_a_mn_major, form.is_b_mn_major, form.mistake);
    CUfunction kernel = kernel_of(load_sample("wgmma.cu", lets), "gemm");
    assert_cuda(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, SHARED_BYTES));

    *c = upload(NULL, sizeof(uint16_t[M][N]));
    CUtensorMap maps[] = {operand(A, M, form.dtype, form.is_a_mn_major), operand(B, N, form.dtype, form.is_b_mn_major),
                          map_of_matrix(*c, M, N)};
    geometry shape = {.grid = 2, .block = 384, .shared_bytes = SHARED_BYTES, .cluster = 2};
    return RUN(kernel, shape, &maps[0], &maps[1], &maps[2], &(int){TILES});
}

static int count_wrong_sums(CUdeviceptr c)
{
    static int a[M][K], b[N][K];
    for (unsigned i = 0; i < M * K; i++)
        a[i / K][i % K] = entry(A, i / K, i % K);
    for (unsigned i = 0; i < N * K; i++)
        b[i / K][i % K] = entry(B, i / K, i % K);

    static double got[M * N];
    kj_dtype_widen(KJ_F16, download(c, sizeof(uint16_t[M][N])), KJ_COUNT(got), got);
    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        int sum = 0;
        for (int k = 0; k < K; k++)
            sum += a[i / N][k] * b[i % N][k];
        wrong += got[i] != sum;
    }
    return wrong;
}

START_TEST(wgmma_multiplies_operands_of_either_order)
{
    CUdeviceptr c;
    assert_cuda(run_gemm((gemm){_i % 3 ? KJ_F16 : KJ_BF16, _i & 1, _i & 2, NO_MISTAKE}, &c));
    ck_assert_int_eq(count_wrong_sums(c), 0);
}
END_TEST

START_TEST(missing_wgmma_wait_gives_wrong_sums)
{
    CUdeviceptr c;
    assert_cuda(run_gemm((gemm){.dtype = KJ_BF16, .mistake = DROPS_WGMMA_WAIT}, &c));
    ck_assert_int_eq(count_wrong_sums(c), (intmax_t)M * N);
}
END_TEST

static const fault FAULTS[] = {
    {DROPS_INIT_FENCE, CUDA_ERROR_ILLEGAL_INSTRUCTION, "no mbarrier_fence_init"},
    {DROPS_FIRST_CLUSTER_SYNC, CUDA_ERROR_ILLEGAL_INSTRUCTION, "not initialised"},
    {DROPS_LAST_CLUSTER_SYNC, CUDA_ERROR_ILLEGAL_INSTRUCTION, "finished arriving"},
    {DROPS_FULL_WAIT, CUDA_ERROR_ILLEGAL_INSTRUCTION, "has had all 1 arrivals"},
    {EXPECTS_TOO_MUCH, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock"},
    {RELEASES_EARLY, CUDA_ERROR_ILLEGAL_INSTRUCTION, "changed while wgmma was reading"},
    {DROPS_WGMMA_FENCE, CUDA_ERROR_ILLEGAL_INSTRUCTION, "no wgmma_fence"},
    {DROPS_PROXY_FENCE, CUDA_ERROR_ILLEGAL_INSTRUCTION, "has not called fence_async_proxy"},
    {DROPS_BARRIER, CUDA_ERROR_ILLEGAL_INSTRUCTION, "TMA store"},
    {DROPS_STORE_WAIT, CUDA_ERROR_ILLEGAL_INSTRUCTION, "without waiting for its TMA stores"},
    {CLAIMS_TOO_MANY_REGISTERS, CUDA_ERROR_LAUNCH_TIMEOUT, "deadlock"},
};

START_TEST(mistake_in_the_pipeline_is_a_fault)
{
    CUdeviceptr c;
    capture_stderr();
    assert_refused(run_gemm((gemm){.dtype = KJ_BF16, .mistake = FAULTS[_i].mistake}, &c), FAULTS[_i].result,
                   FAULTS[_i].reason);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, blocks_of_a_cluster_reach_each_others_shared_memory);
    tcase_add_test(tests, stmatrix_gathers_each_row_from_four_lanes);
    tcase_add_loop_test(tests, tma_swizzles_fills_and_clips, 0, 2);
    tcase_add_loop_test(tests, wgmma_multiplies_operands_of_either_order, 0, 4);
    tcase_add_test(tests, missing_wgmma_wait_gives_wrong_sums);
    tcase_add_loop_test(tests, mistake_in_the_pipeline_is_a_fault, 0, KJ_COUNT(FAULTS));
}
