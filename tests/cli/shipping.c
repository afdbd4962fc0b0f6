#include "tests/cli/shipping.h"

#include "base/hash.h"
#include "base/random.h"

#include <stdlib.h>

/* The emulated driver is built as this program is, and needs the same of a program that loads it. */
#ifdef __SANITIZE_ADDRESS__
#define FLAGS "-Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
#else
#define FLAGS "-Wall -Wextra -Werror"
#endif
#define LIBRARIES "-lpthread -ldl -lm"

const char *use_device(int device)
{
    static const char *const names[] = {[CPU] = "cpu", [OPENCL] = "opencl", [CUDA] = "cuda"};
    if (device == CUDA)
        ck_assert(use_emulated_cuda(80));
    setenv("KJIT_DEVICE", names[device], 1);
    return names[device];
}

int count_devices(const char *which)
{
    return can_emulate_cuda(which) ? CUDA + 1 : CUDA;
}

void tune(const char *spec)
{
    assert_status(shell("kjit tune %s --evals 1", spec), 0);
}

void write_matrix(const char *name, int rows, int columns)
{
    size_t count = (size_t)rows * (size_t)columns;
    float *values = KJ_NEW(arena, float, count);
    kj_random random;
    memcpy(&random.state, kj_hash_bytes(name, strlen(name)).bytes, sizeof random.state);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * kj_random_unit(&random) - 1);
    write_floats(kj_format(arena, "%s.npy", name), kj_format(arena, "(%d, %d)", rows, columns), values, count);
}

void build_export_test(const char *folder)
{
    assert_status(shell("cd %s && cc " FLAGS " *.c -o ../%s-test " LIBRARIES, folder, folder), 0);
}

result run_export_test(const char *folder, const char *wrapper)
{
    return shell("%s ./%s-test", wrapper, folder);
}

void build_caller(const char *device, const char *folders, bool is_cxx, const char *body)
{
    const char *driver = kj_same(device, "opencl") ? "-lOpenCL"
                         : kj_same(device, "cuda") ? "'" BUILD_DIR "/emulator/libcuda.so.1'"
                                                   : "";
    write_text("body.h", body);
    assert_status(shell("set -e; for folder in %s; do cc " FLAGS
                        " -c $folder/$folder.c; echo \"#include \\\"$folder/$folder.h\\\"\"; "
                        "done > exports.h; %s " FLAGS " -I. -DON_%s '" SAMPLES
                        "/caller.h' -x none *.o -o caller %s " LIBRARIES,
                        folders, is_cxx ? "g++ -x c++ -pedantic" : "cc -x c -std=c11 -pedantic", device, driver),
                  0);
}

void assert_same_bits(const char *saved, const char *npy)
{
    kj_blob got = contents(saved), file = contents(npy);
    const unsigned char *start = file.data;
    size_t header_bytes = 10 + start[8] + 256 * (size_t)start[9];
    ck_assert_uint_eq(got.bytes, file.bytes - header_bytes);
    ck_assert_msg(memcmp(got.data, start + header_bytes, got.bytes) == 0, "%s differs from %s", saved, npy);
}
