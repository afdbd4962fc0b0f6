#include "tests/cli/user.h"

START_TEST(the_page_of_ops_is_what_their_signatures_give)
{
    result compared = shell("cd '" SOURCE_DIR "/docs' && python3 make_ops.py '" BUILD_DIR "/kjit' | diff ops.md -");
    ck_assert_msg(compared.status == 0, "run python3 docs/make_ops.py build/kjit > docs/ops.md\n%.1000s%.1000s",
                  compared.out, compared.err);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_page_of_ops_is_what_their_signatures_give);
}
