/* Textures as OpenCL images, and samplers. */
#include "runtime/opencl/channels.h"
#include "runtime/opencl/common.h"

#include <inttypes.h>

static cl_image_format format_of(const kj_texture *texture, kj_dtype dtype)
{
    static const cl_channel_order orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
    static const cl_channel_type types[KJ_DTYPE_COUNT][2] = {KJ_CL_CHANNEL_TYPES};
    return (cl_image_format){orders[texture->channels], types[dtype][texture->is_scaled]};
}

kjit_status kj_opencl_open_target(kj_program *program, kj_launch *launch)
{
    static const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
    const kj_texture *texture = launch->step->texture;
    const kj_buffer *buffer = &program->recipe->buffers.items[launch->step->buffer];
    cl_bool has_images;
    if (!texture)
        return KJ_BAD_INPUT("OpenCL has no symbols");
    KJ_TRY(KJ_CL_GET(&has_images, clGetDeviceInfo, kj_opencl_device_of(program->device)->id, CL_DEVICE_IMAGE_SUPPORT));
    if (!has_images)
        return KJ_BAD_INPUT("this device has no images");

    cl_int code;
    cl_image_format format = format_of(texture, buffer->dtype);
    cl_image_desc shape = {.image_type = types[texture->rank - 1],
                           .image_width = (size_t)texture->size[0],
                           .image_height = (size_t)texture->size[1],
                           .image_depth = (size_t)texture->size[2]};
    launch->target.memory =
        kj_cl.clCreateImage(program->device->context, CL_MEM_READ_ONLY, &format, &shape, NULL, &code);
    launch->target.handle = (uintptr_t)launch->target.memory;
    if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED || code == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
        return KJ_BAD_INPUT("this device has no images with %" PRId64 " channels of %s", texture->channels,
                            kj_dtype_name(buffer->dtype));
    kjit_status status = kj_opencl_check("clCreateImage", code);
    if (status == KJIT_OK)
        return KJIT_OK;
    return KJ_FAIL(status, "cannot make an image of '%s' (%zu wide, %zu high, %zu deep): %s", buffer->name,
                   shape.image_width, shape.image_height, shape.image_depth, kjit_error());
}

kjit_status kj_opencl_fill_target(kj_program *program, const kj_launch *launch, kj_ptr from, size_t bytes, void *stream)
{
    (void)program, (void)bytes;
    const int64_t *size = launch->step->texture->size;
    const size_t origin[3] = {0}, region[3] = {(size_t)size[0], (size_t)size[1], (size_t)size[2]};
    return KJ_CL(clEnqueueCopyBufferToImage, stream, from.base, launch->target.memory, from.offset_bytes, origin,
                 region, 0, NULL, NULL);
}

kjit_status kj_opencl_create_sampler(const kj_device *device, kj_sampling sampling, uint64_t *out)
{
    static const cl_addressing_mode modes[] = {[KJ_CLAMP] = CL_ADDRESS_CLAMP_TO_EDGE,
                                               [KJ_BORDER] = CL_ADDRESS_CLAMP,
                                               [KJ_WRAP] = CL_ADDRESS_REPEAT,
                                               [KJ_MIRROR] = CL_ADDRESS_MIRRORED_REPEAT};
    cl_int code;
    *out = (uintptr_t)kj_cl.clCreateSampler(device->context, sampling.is_normalized, modes[sampling.addressing],
                                            sampling.is_linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &code);
    return kj_opencl_check("clCreateSampler", code);
}

void kj_opencl_release_images(const kj_launch *launch)
{
    if (launch->target.memory)
        kj_cl.clReleaseMemObject(launch->target.memory);
    for (size_t i = 0; launch->operands && i < launch->step->args.count; i++)
        if (launch->step->args.items[i].kind == KJ_ARG_SAMPLER && launch->operands[i].bits)
            kj_cl.clReleaseSampler((cl_sampler)(uintptr_t)launch->operands[i].bits);
}
