/* Finding NVRTC, and the part of it that kjit uses, declared as in nvrtc.h. */
#pragma once

#include "base/text.h"

#include <limits.h>

typedef int nvrtcResult;

enum {
    NVRTC_SUCCESS = 0,
    NVRTC_ERROR_OUT_OF_MEMORY = 1,
    NVRTC_ERROR_INVALID_OPTION = 5,
    NVRTC_ERROR_COMPILATION = 6,
};

/* X(result, name, parameters) */
#define KJ_NVRTC_FUNCTIONS(X)                                                                                          \
    X(nvrtcResult, nvrtcAddNameExpression, (void *program, const char *expression))                                    \
    X(nvrtcResult, nvrtcCompileProgram, (void *program, int count, const char *const *options))                        \
    X(nvrtcResult, nvrtcCreateProgram,                                                                                 \
      (void **program, const char *source, const char *name, int header_count, const char *const *headers,             \
       const char *const *header_names))                                                                               \
    X(nvrtcResult, nvrtcDestroyProgram, (void **program))                                                              \
    X(nvrtcResult, nvrtcGetCUBIN, (void *program, char *cubin))                                                        \
    X(nvrtcResult, nvrtcGetCUBINSize, (void *program, size_t *bytes))                                                  \
    X(const char *, nvrtcGetErrorString, (nvrtcResult result))                                                         \
    X(nvrtcResult, nvrtcGetLoweredName, (void *program, const char *expression, const char **lowered))                 \
    X(nvrtcResult, nvrtcGetNumSupportedArchs, (int *count))                                                            \
    X(nvrtcResult, nvrtcGetPTX, (void *program, char *ptx))                                                            \
    X(nvrtcResult, nvrtcGetPTXSize, (void *program, size_t *bytes))                                                    \
    X(nvrtcResult, nvrtcGetProgramLog, (void *program, char *log))                                                     \
    X(nvrtcResult, nvrtcGetProgramLogSize, (void *program, size_t *bytes))                                             \
    X(nvrtcResult, nvrtcGetSupportedArchs, (int *archs))                                                               \
    X(nvrtcResult, nvrtcVersion, (int *major, int *minor))

typedef struct kj_nvrtc_library {
#define KJ_MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    KJ_NVRTC_FUNCTIONS(KJ_MEMBER)
#undef KJ_MEMBER
    int major, minor;
    char stamp[96];                /* the version and the exact build */
    char include_folder[PATH_MAX]; /* of the toolkit that it came with, or else of another; empty if there is none */
} kj_nvrtc_library;

/* Constant once kj_nvrtc_find has succeeded. */
extern kj_nvrtc_library kj_nvrtc;

/* Loads the file that KJIT_NVRTC names, and no other. Without that, takes the newest NVRTC on the loader's path, or
 * else the first under $CUDA_HOME, $CUDA_PATH, $CONDA_PREFIX and /usr/local/cuda. */
kjit_status kj_nvrtc_find(void);

static inline kjit_status kj_nvrtc_check(const char *function, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return KJIT_OK;
    return KJ_FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? KJIT_ERROR_MEMORY : KJIT_ERROR_DEVICE, "%s failed with %s",
                   function, kj_nvrtc.nvrtcGetErrorString(result));
}

/* Calls an NVRTC function, and yields a status. */
#define KJ_NVRTC(function, ...) kj_nvrtc_check(#function, kj_nvrtc.function(__VA_ARGS__))
