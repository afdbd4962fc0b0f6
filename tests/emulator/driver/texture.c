/* CUDA arrays, and texture objects over them or over linear memory. An array is dense global memory here. */
#include "tests/emulator/driver/driver.h"

enum { TEXTURE_ALIGNMENT_BYTES = 256 };

struct CUarray_st {
    emu_object object;
    emu_texture texels;
};

typedef struct texture_object {
    emu_object object;
    emu_texture texture;
} texture_object;

static CUresult check_format(CUarray_format format, unsigned channels)
{
    EMU_VALID(emu_format_bytes(format), "%#x is not a format of an array", format);
    EMU_VALID(channels == 1 || channels == 2 || channels == 4, "an array cannot have %u channels", channels);
    return CUDA_SUCCESS;
}

static size_t row_bytes(const emu_texture *texels)
{
    return texels->size[0] * texels->channels * emu_format_bytes(texels->format);
}

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    static const size_t limits[3][3] = {{131072}, {131072, 65536}, {16384, 16384, 16384}};
    const CUDA_ARRAY3D_DESCRIPTOR *asked = pAllocateArray;
    EMU_ENTER(EMU_CONTEXT);
    EMU_UNSAFE();
    EMU_MODELLED(!asked->Flags, "an array with flags");
    EMU_TRY(check_format(asked->Format, asked->NumChannels));

    emu_texture texels = {.rank = asked->Depth    ? 3
                                  : asked->Height ? 2
                                                  : 1,
                          .size = {asked->Width, asked->Height, asked->Depth},
                          .format = asked->Format,
                          .channels = asked->NumChannels};
    for (unsigned axis = 0; axis < 3; axis++) {
        size_t size = texels.size[axis];
        EMU_VALID(axis >= texels.rank || (size && size <= limits[texels.rank - 1][axis]), "an array's %c cannot be %zu",
                  'x' + axis, size);
        texels.size[axis] += !size;
    }
    texels.start = emu_allocate(row_bytes(&texels) * texels.size[1] * texels.size[2]);
    EMU_REQUIRE(texels.start, CUDA_ERROR_OUT_OF_MEMORY, "there is no room for the array");
    *pHandle = emu_create(EMU_ARRAY, sizeof **pHandle);
    (*pHandle)->texels = texels;
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray hArray)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hArray, EMU_ARRAY);
    EMU_UNSAFE();
    emu_release(hArray->texels.start);
    emu_destroy(&hArray->object);
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    emu_texture to;
    {
        EMU_ENTER(EMU_CONTEXT);
        EMU_MODELLED(pCopy->srcMemoryType == CU_MEMORYTYPE_DEVICE && pCopy->dstMemoryType == CU_MEMORYTYPE_ARRAY,
                     "a 3-D copy that is not from the device to an array");
        EMU_HANDLE(pCopy->dstArray, EMU_ARRAY);
        to = pCopy->dstArray->texels;
    }
    bool has_offset = pCopy->srcXInBytes | pCopy->srcY | pCopy->srcZ | pCopy->dstXInBytes | pCopy->dstY | pCopy->dstZ;
    EMU_MODELLED(!has_offset && pCopy->WidthInBytes == row_bytes(&to) && pCopy->Height == to.size[1] &&
                     pCopy->Depth == to.size[2] && pCopy->srcPitch == row_bytes(&to) && pCopy->srcHeight == to.size[1],
                 "a 3-D copy that is not of a whole array, from dense memory,");
    return cuMemcpyDtoDAsync((uintptr_t)to.start, pCopy->srcDevice, row_bytes(&to) * to.size[1] * to.size[2], hStream);
}

static CUresult describe_resource(const CUDA_RESOURCE_DESC *resource, emu_texture *out)
{
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        EMU_HANDLE(resource->res.array.hArray, EMU_ARRAY);
        *out = resource->res.array.hArray->texels;
        return CUDA_SUCCESS;
    }
    EMU_MODELLED(resource->resType == CU_RESOURCE_TYPE_LINEAR, "a pitched or mipmapped texture");
    __typeof__(resource->res.linear) linear = resource->res.linear;
    EMU_TRY(check_format(linear.format, linear.numChannels));
    EMU_VALID(linear.devPtr % TEXTURE_ALIGNMENT_BYTES == 0 && emu_is_global((void *)linear.devPtr, linear.sizeInBytes),
              "a texture's memory must be aligned, and within one allocation");
    *out = (emu_texture){.start = (char *)linear.devPtr,
                         .size = {linear.sizeInBytes / linear.numChannels / emu_format_bytes(linear.format), 1, 1},
                         .format = linear.format,
                         .channels = linear.numChannels};
    return CUDA_SUCCESS;
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc, const CUDA_RESOURCE_VIEW_DESC *pResViewDesc)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_UNSAFE();
    EMU_MODELLED(!pResViewDesc && pTexDesc->flags <= (CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES),
                 "a texture with a view or with such flags");
    emu_texture texture;
    EMU_TRY(describe_resource(pResDesc, &texture));
    texture.sampling = *pTexDesc;
    texture_object *made = emu_create(EMU_TEXTURE, sizeof *made);
    made->texture = texture;
    *pTexObject = (uintptr_t)made;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texObject)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE((void *)texObject, EMU_TEXTURE);
    EMU_UNSAFE();
    emu_destroy((emu_object *)texObject);
    return CUDA_SUCCESS;
}

const emu_texture *emu_find_texture(CUtexObject handle)
{
    return emu_exists((void *)handle, EMU_TEXTURE) ? &((texture_object *)handle)->texture : NULL;
}
