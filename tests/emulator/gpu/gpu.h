/* The emulated GPU, as the driver sees it: memory, and a function that runs a grid. The driver's lock covers it all. */
#pragma once

#include "base/text.h"

#include <cuda.h>
#include <stdlib.h>

enum {
    EMU_WARP = 32,
    EMU_MAX_BLOCK = 1024,
    EMU_MAX_CLUSTER = 8,
    EMU_POISON = 0xff, /* a NaN in every floating-point type */
    EMU_REASON_BYTES = 512,
};

/* A test has no use for an emulator that the host has run out of memory for. */
#define EMU_NEED(condition) ((condition) ? (void)0 : abort())

/* ---- Global memory: a device address is the host's address ---- */

enum { EMU_MEMORY_BYTES = 1 << 30 };

/* Allocations belong to a context, and count against its device. These functions see only those of `emu_space`. */
typedef struct emu_address_space {
    int device;
} emu_address_space;

extern const emu_address_space *emu_space;

/* Poisoned, and aligned to 256 bytes and no more. Null if the GPU is full. */
void *emu_allocate(size_t bytes);
/* False unless `start` is what emu_allocate gave. */
bool emu_release(const void *start);
void emu_release_all(void);
size_t emu_allocated_bytes(void); /* by all contexts of the device */

/* Whether all of these bytes lie in one allocation. */
bool emu_is_global(const void *start, size_t bytes);

/* ---- Tensor maps ---- */

enum { EMU_TENSOR_MAP_MAGIC = 0x70616d74, EMU_MAX_RANK = 5 };

/* What the opaque bytes of a CUtensorMap hold here. Dimension 0 is the innermost. */
typedef struct emu_tensor_map {
    uint32_t magic;
    uint8_t rank, element_bytes, swizzle_bytes;
    char *base;
    uint64_t sizes[EMU_MAX_RANK], strides_bytes[EMU_MAX_RANK];
    uint16_t box[EMU_MAX_RANK];
} emu_tensor_map;

/* ---- Textures ---- */

typedef struct emu_texture {
    char *start;
    unsigned rank, channels; /* linear memory has a rank of 0 */
    size_t size[3];
    CUarray_format format;
    CUDA_TEXTURE_DESC sampling;
} emu_texture;

/* Of one channel; 0 for a format that is not modelled. */
size_t emu_format_bytes(CUarray_format format);

/* The driver provides this. Null unless the handle is live. */
const emu_texture *emu_find_texture(CUtexObject handle);

/* ---- Grids ---- */

/* A cubin's source, compiled for the host and loaded. */
typedef struct emu_image {
    const char *start, *end;
    size_t static_shared_bytes; /* of all its kernels together */
} emu_image;

typedef struct emu_launch {
    const char *name;
    const emu_image *image;
    void (*entry)(void *const *args);
    void *const *args;
    unsigned grid[3], block[3], cluster[3];
    unsigned registers;            /* of each thread */
    unsigned dynamic_shared_bytes; /* and where the real GPU would start them: */
    unsigned dynamic_shared_offset_bytes;
    bool has_async_proxy;
} emu_launch;

/* Runs the grid to its end, or to its first fault, which `reason` then describes. Nothing may run after a fault. */
CUresult emu_run_grid(const emu_launch *launch, char reason[EMU_REASON_BYTES]);

static inline size_t emu_volume(const unsigned size[3])
{
    return (size_t)size[0] * size[1] * size[2];
}

static inline size_t emu_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}
