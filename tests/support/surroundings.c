#include "tests/support/surroundings.h"

#include "base/file.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void hide_devices(void)
{
    ck_assert_int_eq(mkdir("no-vendors", S_IRWXU), 0);
    setenv("OCL_ICD_VENDORS", "no-vendors", 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("KJIT_CC", "./no-compiler", 1);
}

static int real_stderr;

void capture_stderr(void)
{
    real_stderr = dup(STDERR_FILENO);
    int file = creat("stderr", S_IRUSR | S_IWUSR);
    ck_assert_int_eq(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
}

const char *captured_stderr(void)
{
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    kj_blob text;
    assert_ok(kj_file_read(arena, "stderr", 1 << 20, &text));
    return text.data;
}
