/* Tensor maps, through which the copy engine of sm_90 and later reads and writes an array. */
#pragma once

#include "runtime/cuda/common.h"

/* Holds a launch's argument to the device and to the driver's rules, which the driver itself would not name. */
kjit_status kj_cuda_check_tensor_map(const kj_program *program, const kj_launch_arg *arg);

/* Encodes a map that has been checked. The context must be current. A tensor with no elements gets a blank map. */
kjit_status kj_cuda_encode_tensor_map(const kj_tensor_map *map, kj_dtype dtype, kj_ptr start, CUtensorMap *out);
