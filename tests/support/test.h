/* What every test program shares. A program defines `add_tests`; `main` is here.
 *
 * Each test runs in a process of its own, in a new empty folder that is removed afterwards. The default store lies in
 * that folder, and the caller's choice of device, stores, effort and threads is unset. */
#pragma once

#include "base/text.h"

#include <check.h>

void add_tests(TCase *tests);

/* Freed when the test ends. */
extern kj_arena *const arena;

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        kjit_status asserted = (call);                                                                                 \
        ck_assert_msg(asserted == KJIT_OK, "%s failed: %s", #call, kjit_error());                                      \
    } while (0)

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        const char *whole = (text), *wanted = (part);                                                                  \
        ck_assert_msg(strstr(whole, wanted), "expected \"%s\" in: %.1500s", wanted, whole);                            \
    } while (0)

/* The call gives `status`, and its message holds `part`. */
#define assert_fails(call, status, part)                                                                               \
    do {                                                                                                               \
        kjit_status asserted = (call);                                                                                 \
        ck_assert_msg(asserted == (status), "%s gave status %d: %s", #call, asserted, kjit_error());                   \
        assert_contains(kjit_error(), part);                                                                           \
    } while (0)

void write_file(const char *path, const void *data, size_t bytes);
void write_text(const char *path, const char *text);

/* Whether `scripts/test --long` asked for the slow checks too. */
bool is_long_run(void);

/* For `add_tests`, when something optional is absent: says which tests are left out and why, or fails the program if
 * KJIT_TEST_STRICT is set, as it is in CI. A program that adds no test counts as skipped. */
void skip_tests(const char *which, const char *why);
