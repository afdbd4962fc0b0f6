/* Stands in for each test program of this folder on a machine where the emulator cannot be built. */
#include "tests/support/emulated.h"
#include "tests/support/test.h"

void add_tests(TCase *tests)
{
    (void)tests;
    can_emulate_cuda("the emulator's own tests");
}
