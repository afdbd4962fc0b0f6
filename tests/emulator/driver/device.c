/* The one device. Its limits are those of the architecture, but it has few multiprocessors and a small cache, so that
 * persistent grids loop and timing rotates at tiny sizes. */
#include "tests/emulator/driver/driver.h"

#include <stdio.h>

enum { DEFAULT_ARCH = 90, CACHE_BYTES = 256 << 10 };

static const emu_model models[] = {
    {75, 1024, 16, 64},  {80, 2048, 32, 164},  {86, 1536, 16, 100},  {89, 1536, 24, 100},
    {90, 2048, 32, 228}, {100, 2048, 32, 228}, {120, 1536, 24, 100},
};

const emu_model *emu_played;
const unsigned emu_max_block[3] = {1024, 1024, 64}, emu_max_grid[3] = {INT32_MAX, 65535, 65535};

CUresult emu_choose_model(void)
{
    const char *named = getenv("KJIT_EMULATED_ARCH");
    int64_t arch = DEFAULT_ARCH;
    bool is_number = !named || kj_parse_int(named, &arch);
    for (size_t i = 0; is_number && i < KJ_COUNT(models); i++)
        if (models[i].arch == arch)
            emu_played = &models[i];
    EMU_REQUIRE(emu_played, CUDA_ERROR_NO_DEVICE, "KJIT_EMULATED_ARCH is '%s', which is not emulated", named);
    return CUDA_SUCCESS;
}

int emu_reserved_shared_bytes(void)
{
    return emu_played->arch >= 80 ? 1024 : 0;
}

int emu_max_shared_bytes(void)
{
    return emu_played->unit_shared_kib * 1024 - emu_reserved_shared_bytes();
}

#define ENTER_WITH_DEVICE(device)                                                                                      \
    EMU_ENTER(EMU_INIT);                                                                                               \
    EMU_REQUIRE((device) == 0, CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device)

CUresult cuDeviceGetCount(int *count)
{
    EMU_ENTER(EMU_INIT);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_WITH_DEVICE(ordinal);
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev);
    EMU_VALID(len > 0, "there is no room for a name");
    snprintf(name, (size_t)len, "Emulated sm_%d", emu_played->arch);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev);
    *bytes = EMU_MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev);
    const struct {
        CUdevice_attribute attribute;
        int64_t value;
    } known[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, emu_played->arch / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, emu_played->arch % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, EMU_UNITS},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, CACHE_BYTES},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, EMU_WARP},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, emu_played->arch >= 90},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, EMU_MAX_BLOCK},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, emu_max_block[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, emu_max_block[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, emu_max_block[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, emu_max_grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, emu_max_grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, emu_max_grid[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, EMU_UNIT_REGISTERS},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, EMU_FREE_SHARED_BYTES},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, emu_max_shared_bytes()},
        {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, emu_reserved_shared_bytes()},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, emu_played->unit_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, emu_played->unit_blocks},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, EMU_UNIT_REGISTERS},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, (int64_t)emu_played->unit_shared_kib * 1024},
    };
    size_t i = 0;
    while (i < KJ_COUNT(known) && known[i].attribute != attrib)
        i++;
    EMU_MODELLED(i < KJ_COUNT(known), "that attribute of a device");
    *pi = (int)known[i].value;
    return CUDA_SUCCESS;
}
