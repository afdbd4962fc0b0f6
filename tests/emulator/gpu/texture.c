/* Reading textures, by the formulas of the CUDA Programming Guide's "Texture Fetching". */
#include "tests/emulator/gpu/state.h"

#include <math.h>

size_t emu_format_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

static bool gives_floats(const emu_texture *texture)
{
    return texture->format >= CU_AD_FORMAT_HALF ||
           (!(texture->sampling.flags & CU_TRSF_READ_AS_INTEGER) && emu_format_bytes(texture->format) < 4);
}

static double load_channel(const emu_texture *texture, const char *at)
{
    size_t bytes = emu_format_bytes(texture->format);
    uint32_t bits = 0;
    emu_check_global(at, bytes, bytes);
    memcpy(&bits, at, bytes);
    if (texture->format >= CU_AD_FORMAT_HALF)
        return bytes == 2 ? emu_f16_to_f32((unsigned short)bits) : *(const float *)at;

    bool is_signed = texture->format >= CU_AD_FORMAT_SIGNED_INT8;
    double most = ldexp(1, 8 * (int)bytes - is_signed) - 1, value = bits > most ? bits - 2 * (most + 1) : bits;
    return gives_floats(texture) ? fmax(value / most, -1) : value;
}

/* The texel that an index leads to, or -1 for the border. */
static long address(const emu_texture *texture, unsigned axis, long index)
{
    long size = (long)texture->size[axis], folded = (index % (2 * size) + 2 * size) % (2 * size);
    CUaddress_mode mode = texture->rank ? texture->sampling.addressMode[axis] : CU_TR_ADDRESS_MODE_BORDER;
    if (index >= 0 && index < size)
        return index;
    if (mode == CU_TR_ADDRESS_MODE_BORDER)
        return -1;
    if (mode == CU_TR_ADDRESS_MODE_CLAMP || !(texture->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES))
        return index < 0 ? 0 : size - 1;
    return mode == CU_TR_ADDRESS_MODE_WRAP || folded < size ? folded % size : 2 * size - 1 - folded;
}

static void add_texel(const emu_texture *texture, const long index[3], double weight, double sums[4])
{
    size_t place = 0, bytes = emu_format_bytes(texture->format);
    for (unsigned axis = 3; axis-- > 0;) {
        long texel = address(texture, axis, index[axis]);
        if (texel < 0)
            return;
        place = place * texture->size[axis] + (size_t)texel;
    }
    for (unsigned i = 0; weight > 0 && i < texture->channels; i++)
        sums[i] += weight * load_channel(texture, texture->start + (place * texture->channels + i) * bytes);
}

void emu_texture_read(unsigned long long handle, unsigned rank, const double *coordinates, int wants_floats,
                      double *out)
{
    const emu_texture *texture = emu_find_texture(handle);
    if (!texture)
        emu_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "%#llx is not a texture object", handle);
    EMU_RULE(rank == texture->rank, "a texture of %u dims is read as one of %u (0 is linear memory, for tex1Dfetch)",
             texture->rank, rank);
    EMU_RULE(wants_floats == gives_floats(texture), "a texture of %s is read as the other",
             wants_floats ? "integers" : "floats");

    bool is_linear = rank && texture->sampling.filterMode == CU_TR_FILTER_MODE_LINEAR;
    bool is_normalized = rank && texture->sampling.flags & CU_TRSF_NORMALIZED_COORDINATES;
    memset(out, 0, 4 * sizeof *out);
    for (unsigned corner = 0; corner < (is_linear ? 1U << rank : 1); corner++) {
        long index[3] = {0};
        double weight = 1;
        for (unsigned axis = 0; axis < rank + !rank; axis++) {
            double at = coordinates[axis] * (is_normalized ? (double)texture->size[axis] : 1) - (is_linear ? 0.5 : 0);
            double fraction = is_linear ? round((at - floor(at)) * 256) / 256 : 0; /* the hardware keeps 8 bits */
            bool is_upper = corner >> axis & 1;
            index[axis] = (long)floor(at) + is_upper;
            weight *= is_upper ? fraction : 1 - fraction;
        }
        add_texel(texture, index, weight, out);
    }
}
