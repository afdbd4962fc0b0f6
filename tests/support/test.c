#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SKIPPED = 77, TIMEOUT_S = 300 };

static kj_arena test_arena;
kj_arena *const arena = &test_arena;

static char root[4096];

void write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot create %s", path);
    ck_assert_uint_eq(fwrite(data, 1, bytes, file), bytes);
    ck_assert_int_eq(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

bool is_long_run(void)
{
    return getenv("KJIT_TEST_LONG") != NULL;
}

void skip_tests(const char *which, const char *why)
{
    printf("SKIPPED: %s: %s\n", which, why);
    fflush(stdout);
    if (getenv("KJIT_TEST_STRICT"))
        exit(EXIT_FAILURE);
}

static void enter_new_folder(void)
{
    char *folder = (char *)kj_format(arena, "%s/XXXXXX", root);
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    setenv("XDG_CACHE_HOME", folder, 1);
}

static void free_arena(void)
{
    kj_arena_free(arena);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    (void)argc;
    unsetenv("KJIT_DEVICE");
    unsetenv("KJIT_STORE");
    unsetenv("KJIT_SYSTEM_STORE");
    unsetenv("KJIT_EFFORT");
    unsetenv("KJIT_THREADS");
    setenv("POCL_CACHE_DIR", BUILD_DIR "/pocl-cache", 0);

    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, TIMEOUT_S);
    tcase_add_checked_fixture(tests, enter_new_folder, free_arena);
    add_tests(tests);

    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/kjit-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create(basename(argv[0]));
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int ran = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : ran ? EXIT_SUCCESS : SKIPPED;
}
