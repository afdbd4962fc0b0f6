/* What the files of the OpenCL backend share. runtime/backend.h has the contracts. */
#pragma once

#include "runtime/backend.h"
#include "runtime/opencl/driver.h"

static inline const kj_opencl_device *kj_opencl_device_of(const kj_device *device)
{
    return &kj_cl.devices[device->index];
}

kjit_status kj_opencl_load(kj_program *program, const kj_blob *binary);
kjit_status kj_opencl_binary(kj_program *program, kj_arena *arena, kj_blob *out);
void kj_opencl_unload(kj_program *program);

kjit_status kj_opencl_find_kernel(kj_program *program, kj_launch *launch, kj_kernel_limits *out);
kjit_status kj_opencl_launch(kj_program *program, const kj_launch *launch, void *stream);

kjit_status kj_opencl_open_target(kj_program *program, kj_launch *launch);
kjit_status kj_opencl_fill_target(kj_program *program, const kj_launch *launch, kj_ptr from, size_t bytes,
                                  void *stream);
kjit_status kj_opencl_create_sampler(const kj_device *device, kj_sampling sampling, uint64_t *out);
void kj_opencl_release_images(const kj_launch *launch); /* and its samplers */
