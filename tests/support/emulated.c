#include "tests/support/emulated.h"

#include "tests/support/test.h"

#include <dlfcn.h>
#include <stdlib.h>

#define FOLDER BUILD_DIR "/emulator"

static const char lacks[] = EMULATOR_LACKS;

bool can_emulate_cuda(const char *which)
{
    if (*lacks)
        skip_tests(which, "the emulated CUDA driver needs " EMULATOR_LACKS);
    return !*lacks;
}

bool use_emulated_cuda(int arch)
{
    if (*lacks)
        return false;
    const char *path = getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", path && *path ? kj_format(arena, "%s:%s", FOLDER, path) : FOLDER, 1);
    setenv("KJIT_NVRTC", FOLDER "/libnvrtc-wrapper.so", 1);
    setenv("KJIT_EMULATED_ARCH", kj_format(arena, "%d", arch), 1);

    /* This process read its library path at its start, but a library that is already loaded is found by its name. */
    ck_assert_msg(dlopen(FOLDER "/libcuda.so.1", RTLD_NOW | RTLD_LOCAL), "%s", dlerror());
    return true;
}
