#include "tests/conformance/variants.h"

#include "runtime/cpu/machine.h"

#include <stdlib.h>

/* Each starts where the last left off, so they see different cases. An empty target is the processor's richest. */
static const struct {
    const char *compiler, *target;
    cases share;
} SETUPS[] = {
    {"gcc", "", {0, 6, 3}},          {"clang", "", {6, 3, 1}},    {"gcc", "x86-64-v3", {9, 3, 1}},
    {"clang", "x86-64", {12, 2, 1}}, {"clang", "x86-64-v3", {0}}, {"gcc", "x86-64", {0}},
};

START_TEST(variant_agrees_with_plain_c_on_the_cpu)
{
    const kj_cpu_target *richest;
    int turn = _i % (int)KJ_COUNT(SETUPS);
    cases share = is_long_run() ? (cases){64 * turn, 64, 16} : SETUPS[turn].share;
    assert_ok(kj_cpu_find_target(&richest));
    if (kj_cpu_target_covers(richest, SETUPS[turn].target))
        setenv("KJIT_CPU_TARGET", SETUPS[turn].target, 1);
    setenv("KJIT_CC", SETUPS[turn].compiler, 1);
    setenv("KJIT_THREADS", "3", 1);
    assert_conforms(_i / (int)KJ_COUNT(SETUPS), share, "", "device=cpu most=300", "cpu");
}
END_TEST

void add_tests(TCase *tests)
{
    if (system("{ gcc --version && clang --version; } > /dev/null 2>&1") == 0)
        tcase_add_loop_test(tests, variant_agrees_with_plain_c_on_the_cpu, 0, count_variants() * KJ_COUNT(SETUPS));
    else
        skip_tests("conformance on the cpu backend", "it needs both gcc and clang");
}
