/* The names of errors. In place of a fixed sentence, an error's string says which rule was broken. */
#include "tests/emulator/driver/driver.h"

#define ERRORS(X)                                                                                                      \
    X(CUDA_SUCCESS)                                                                                                    \
    X(CUDA_ERROR_INVALID_VALUE)                                                                                        \
    X(CUDA_ERROR_OUT_OF_MEMORY)                                                                                        \
    X(CUDA_ERROR_NOT_INITIALIZED)                                                                                      \
    X(CUDA_ERROR_NO_DEVICE)                                                                                            \
    X(CUDA_ERROR_INVALID_DEVICE)                                                                                       \
    X(CUDA_ERROR_INVALID_IMAGE)                                                                                        \
    X(CUDA_ERROR_INVALID_CONTEXT)                                                                                      \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU)                                                                                    \
    X(CUDA_ERROR_INVALID_SOURCE)                                                                                       \
    X(CUDA_ERROR_OPERATING_SYSTEM)                                                                                     \
    X(CUDA_ERROR_INVALID_HANDLE)                                                                                       \
    X(CUDA_ERROR_NOT_FOUND)                                                                                            \
    X(CUDA_ERROR_NOT_READY)                                                                                            \
    X(CUDA_ERROR_ILLEGAL_ADDRESS)                                                                                      \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)                                                                              \
    X(CUDA_ERROR_LAUNCH_TIMEOUT)                                                                                       \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED)                                                                                 \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION)                                                                                  \
    X(CUDA_ERROR_MISALIGNED_ADDRESS)                                                                                   \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE)                                                                                \
    X(CUDA_ERROR_LAUNCH_FAILED)                                                                                        \
    X(CUDA_ERROR_ILLEGAL_STATE)                                                                                        \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)                                                                           \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)                                                                           \
    X(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)                                                                             \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)                                                                              \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)                                                                          \
    X(CUDA_ERROR_CAPTURED_EVENT)                                                                                       \
    X(CUDA_ERROR_NOT_SUPPORTED)                                                                                        \
    X(CUDA_ERROR_INVALID_CLUSTER_SIZE)

static _Thread_local CUresult explained;
static _Thread_local char reason[EMU_REASON_BYTES];

void emu_explain(CUresult result, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    kj_vprint(reason, sizeof reason, format, args);
    va_end(args);
    explained = result;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define NAME(code)                                                                                                     \
    case code:                                                                                                         \
        *pStr = #code;                                                                                                 \
        return CUDA_SUCCESS;
    switch (error) {
        ERRORS(NAME)
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    EMU_TRY(cuGetErrorName(error, pStr));
    if (error == explained)
        *pStr = reason;
    return CUDA_SUCCESS;
}
