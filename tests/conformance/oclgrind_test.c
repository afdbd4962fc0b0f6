/* Oclgrind exits with 0 whatever it finds, so these read its log. */
#include "tests/conformance/variants.h"

#include "base/file.h"

#include <stdlib.h>

/* Oclgrind is preloaded, which AddressSanitizer objects to. Unoptimised, a kernel makes every access that its source
 * does, and none of the 128-bit integers that Oclgrind can't run. Nor can it run the intrinsic that is left by inlining
 * a function which returns a struct, so nothing is inlined. */
#define OCLGRIND                                                                                                       \
    "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 "                                                            \
    "oclgrind --data-races --build-options '-cl-opt-disable -Dalways_inline=' --log findings"

static const char *findings(void)
{
    kj_blob log;
    assert_ok(kj_file_read(arena, "findings", 1 << 28, &log));
    return log.data;
}

START_TEST(variant_has_no_race_and_stays_in_bounds)
{
    write_text("findings", "");
    if (is_long_run())
        assert_conforms(_i, (cases){0, 64, 12}, OCLGRIND, "guard=0 most=100", "opencl");
    else
        assert_conforms(_i, (cases){0, 14, 3}, OCLGRIND, "guard=0 most=48", "opencl");
    ck_assert_msg(!*findings(), "%.3000s", findings());
}
END_TEST

static const struct {
    const char *statement, *finding;
} FAULTS[] = {
    {"y[i] = tile[7 - i];", "data race"},
    {"y[i] = y[i + 8];", "Invalid read"},
};

START_TEST(planted_fault_is_found)
{
    write_text("faulty.cl", kj_format(arena,
                                      "#pragma kjit op faulty\n"
                                      "#pragma kjit out y: f32[8]\n"
                                      "#pragma kjit launch faulty(y) grid(1) block(8)\n"
                                      "__kernel void faulty(__global float *y)\n"
                                      "{ __local float tile[8]; int i = get_local_id(0); tile[i] = i; %s }\n",
                                      FAULTS[_i].statement));
    ck_assert_int_eq(system(OCLGRIND " '" BUILD_DIR "/kjit' run faulty.cl --out y=y.npy > /dev/null"), 0);
    assert_contains(findings(), FAULTS[_i].finding);
}
END_TEST

void add_tests(TCase *tests)
{
    if (system("command -v oclgrind > /dev/null") != 0) {
        skip_tests("race and bounds checks", "Oclgrind is not installed");
        return;
    }
    tcase_add_loop_test(tests, variant_has_no_race_and_stays_in_bounds, 0, count_variants());
    tcase_add_loop_test(tests, planted_fault_is_found, 0, KJ_COUNT(FAULTS));
}
