/* Tensor maps, under the rules that cuda.h gives. */
#include "tests/emulator/driver/driver.h"

_Static_assert(sizeof(emu_tensor_map) <= sizeof(CUtensorMap), "it must fit in the opaque bytes");

static const uint8_t ELEMENT_BYTES[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = 1,   [CU_TENSOR_MAP_DATA_TYPE_UINT16] = 2,
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = 4,  [CU_TENSOR_MAP_DATA_TYPE_INT32] = 4,
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = 8,  [CU_TENSOR_MAP_DATA_TYPE_INT64] = 8,
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = 2, [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = 4,
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = 8, [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = 2,
};

static const uint8_t SWIZZLE_BYTES[] = {
    [CU_TENSOR_MAP_SWIZZLE_32B] = 32, [CU_TENSOR_MAP_SWIZZLE_64B] = 64, [CU_TENSOR_MAP_SWIZZLE_128B] = 128};

static CUresult set_dimension(emu_tensor_map *map, unsigned i, uint64_t size, uint64_t stride_bytes, uint32_t box)
{
    EMU_VALID(size >= 1 && size <= 1ULL << 32, "dimension %u has the size %zu", i, (size_t)size);
    EMU_VALID(i == 0 || (stride_bytes % 16 == 0 && stride_bytes < 1ULL << 40),
              "dimension %u has a stride of %zu bytes, and needs a multiple of 16 below 2^40", i, (size_t)stride_bytes);
    EMU_VALID(box >= 1 && box <= 256, "dimension %u has a box of %u, and needs 1 to 256", i, box);
    map->sizes[i] = size;
    map->strides_bytes[i] = stride_bytes;
    map->box[i] = (uint16_t)box;
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType, cuuint32_t tensorRank,
                                void *globalAddress, const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_REQUIRE(emu_played->arch >= 90, CUDA_ERROR_NOT_SUPPORTED, "sm_%d has no tensor maps", emu_played->arch);
    EMU_VALID(tensorMap && (uintptr_t)tensorMap % 64 == 0, "a tensor map must be aligned to 64 bytes");
    EMU_VALID(tensorRank >= 1 && tensorRank <= EMU_MAX_RANK, "a tensor cannot have the rank %u", tensorRank);
    EMU_VALID(globalAddress && (uintptr_t)globalAddress % 16 == 0, "a tensor must be aligned to 16 bytes");
    EMU_VALID(l2Promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, "%d is not an L2 promotion", l2Promotion);
    EMU_MODELLED(tensorDataType < KJ_COUNT(ELEMENT_BYTES), "that type of element");
    EMU_MODELLED(swizzle < KJ_COUNT(SWIZZLE_BYTES), "that swizzle");
    EMU_MODELLED(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, "an interleaved tensor");
    EMU_MODELLED(oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, "filling with NaN");

    emu_tensor_map map = {.magic = EMU_TENSOR_MAP_MAGIC,
                          .rank = (uint8_t)tensorRank,
                          .element_bytes = ELEMENT_BYTES[tensorDataType],
                          .swizzle_bytes = SWIZZLE_BYTES[swizzle],
                          .base = globalAddress};
    for (unsigned i = 0; i < tensorRank; i++) {
        EMU_VALID(elementStrides[i] >= 1 && elementStrides[i] <= 8, "an element stride is %u", elementStrides[i]);
        EMU_MODELLED(elementStrides[i] == 1, "an element stride above 1");
        EMU_TRY(set_dimension(&map, i, globalDim[i], i ? globalStrides[i - 1] : map.element_bytes, boxDim[i]));
    }

    unsigned row_bytes = map.box[0] * map.element_bytes;
    EMU_VALID(row_bytes % 16 == 0, "a box's rows have %u bytes, and need a multiple of 16", row_bytes);
    EMU_VALID(!map.swizzle_bytes || row_bytes <= map.swizzle_bytes, "a box's rows have %u bytes, and its swizzle %d",
              row_bytes, map.swizzle_bytes);
    memcpy(tensorMap, &map, sizeof map);
    return CUDA_SUCCESS;
}
