/* Exports carry this file too. */
#pragma once

/* For each dtype, an image's channel type: as it is, and scaled. 0 where OpenCL has none. */
/* clang-format off */
#define KJ_CL_CHANNEL_TYPES \
    [KJ_F16] = {CL_HALF_FLOAT}, \
    [KJ_F32] = {CL_FLOAT}, \
    [KJ_I8] = {CL_SIGNED_INT8, CL_SNORM_INT8}, \
    [KJ_I16] = {CL_SIGNED_INT16, CL_SNORM_INT16}, \
    [KJ_I32] = {CL_SIGNED_INT32}, \
    [KJ_U8] = {CL_UNSIGNED_INT8, CL_UNORM_INT8}, \
    [KJ_U16] = {CL_UNSIGNED_INT16, CL_UNORM_INT16}, \
    [KJ_U32] = {CL_UNSIGNED_INT32},
/* clang-format on */
