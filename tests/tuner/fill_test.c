/* The data that a search makes up. */
#include "tests/support/test.h"

#include "base/recipe.h"
#include "tuner/fill.h"

#include <math.h>

static const float *values_for(const int32_t offsets[4], const int32_t columns[6])
{
    kj_words spec = {0};
    const kj_problem *problem;
    kj_blob inputs[KJ_MAX_BUFFERS] = {{offsets, 4 * sizeof *offsets}, {columns, 6 * sizeof *columns}};
    assert_ok(kj_words_split(arena, "trsv n=3 nnz=6", &spec));
    assert_ok(kj_problem_resolve(arena, spec, (kj_sightings){0}, &problem));
    assert_ok(kj_fill_matrices(arena, problem, 0, inputs));
    return inputs[KJ_CSR_VALUES].data;
}

START_TEST(structure_alone_gets_a_dominant_diagonal)
{
    const int32_t offsets[] = {0, 1, 3, 6}, columns[] = {0, 0, 1, 1, 2, 0};
    const float *values = values_for(offsets, columns);
    ck_assert(values[0] >= 1 && values[2] >= 1 && values[4] >= 1);
    ck_assert(values[1] != 0 && fabsf(values[1]) <= 0.5F && fabsf(values[3]) + fabsf(values[5]) <= 0.5F);
    ck_assert_ptr_null(values_for(NULL, columns));
}
END_TEST

START_TEST(offsets_that_are_not_checked_yet_lead_nowhere_outside)
{
    ck_assert_float_ge(values_for((int32_t[]){-9, INT32_MAX, -1, 6}, (int32_t[6]){0})[5], 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, structure_alone_gets_a_dominant_diagonal);
    tcase_add_test(tests, offsets_that_are_not_checked_yet_lead_nowhere_outside);
}
