#include "tests/conformance/variants.h"
#include "tests/support/emulated.h"

/* The architectures on which the variants differ. Each starts where the last left off, so they see different cases. */
static const int ARCHS[] = {75, 80, 90};

START_TEST(variant_agrees_with_plain_c_on_the_emulator)
{
    int turn = _i % (int)KJ_COUNT(ARCHS);
    cases share = is_long_run() ? (cases){100 * turn, 100, 24} : (cases){6 * turn, 6, 2};
    use_emulated_cuda(ARCHS[turn]);
    assert_conforms(_i / (int)KJ_COUNT(ARCHS), share, "", "device=cuda guard=0 most=300",
                    kj_format(arena, "sm_%d", ARCHS[turn]));
}
END_TEST

void add_tests(TCase *tests)
{
    if (can_emulate_cuda("conformance on CUDA"))
        tcase_add_loop_test(tests, variant_agrees_with_plain_c_on_the_emulator, 0, count_variants() * KJ_COUNT(ARCHS));
}
