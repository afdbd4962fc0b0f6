#include "tuner/setup.h"

#include <inttypes.h>
#include <math.h>

enum { FEW_RESULTS = 16, MIN_SAMPLED_RESULTS = 1024, USUAL_ALIGN_BYTES = 16 };

static int64_t count_results(const kj_problem *problem)
{
    int64_t count = 0;
    KJ_EACH (argument, problem->arguments)
        if (argument->array.role != KJ_IN)
            count += kj_shape_count(&argument->array.shape);
    return count;
}

bool kj_problem_may_be_trivial(const kj_problem *problem)
{
    return problem->flops == 0 || count_results(problem) == 0;
}

bool kj_problem_has_few_results(const kj_problem *problem)
{
    return count_results(problem) <= FEW_RESULTS;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

int64_t kj_reference_stride(const kj_problem *problem, const kj_facts *facts)
{
    int64_t results = count_results(problem);
    double affordable_flops = facts->is_cpu ? 0x1p27 : 0x1p35;
    double wanted = fmin(ceil(problem->flops / affordable_flops), (double)results / MIN_SAMPLED_RESULTS);
    int64_t stride = (int64_t)fmax(wanted, 1);

    /* A stride that shared a factor with a row's length would never visit some columns. */
    while (stride > 1 && greatest_common_divisor(stride, results) != 1)
        stride++;
    return stride;
}

bool kj_tuning_expects(const kj_tuning *tuning, size_t array)
{
    return tuning->expected && tuning->expected[array].data;
}

bool kj_tuning_expects_any(const kj_tuning *tuning)
{
    bool expects = false;
    for (size_t i = 0; i < tuning->problem->arguments.count; i++)
        expects |= kj_tuning_expects(tuning, i);
    return expects;
}

static kj_value value_in_case(const kj_scalar *scalar, size_t index)
{
    if (!scalar->is_range)
        return index == 1 ? scalar->other : scalar->value;
    int64_t most = scalar->value.integer, odd = (scalar->least + (most - scalar->least) / 2) | 1;
    return kj_int(index == 0 ? most : index == 1 ? odd : scalar->least);
}

static kjit_status make_case(kj_arena *arena, const kj_problem *problem, size_t index, kj_case *out)
{
    kj_words sizes = {0};
    for (size_t i = 0; i < problem->scalars.count; i++) {
        const kj_scalar *scalar = &problem->scalars.items[i];
        out->scalars[i] = value_in_case(scalar, index);
        if (!scalar->is_range || index == 0)
            continue;
        kj_word size = {scalar->name, kj_format(arena, "%" PRId64, out->scalars[i].integer)};
        KJ_NEED(size.value && KJ_PUSH(arena, &sizes, size));
    }
    const kj_problem *smaller = problem;
    if ((out->is_smaller = sizes.count > 0))
        KJ_TRY(kj_problem_with(arena, problem, sizes, &smaller));
    for (size_t i = 0; i < problem->arguments.count; i++) {
        out->is_read[i] = kj_argument_is_read(&problem->arguments.items[i], out->scalars);
        out->arrays[i] = problem->arguments.items[i].array;
        const kj_array *array = &smaller->arguments.items[i].array;
        if (array->bytes > out->arrays[i].bytes)
            return KJ_BAD_INPUT("%s: '%s' must not grow as a range falls", problem->text, out->arrays[i].name);
        out->arrays[i].shape = array->shape;
        memcpy(out->arrays[i].strides, array->strides, sizeof array->strides);
        out->fills[i] = smaller->arguments.items[i].fill;
    }
    return KJIT_OK;
}

kjit_status kj_setup_make(kj_arena *arena, const kj_tuning *tuning, const kj_recipe *reference, kj_setup *out)
{
    const kj_problem *problem = tuning->problem;
    bool takes_any_address = reference->takes_offsets || reference->language == KJ_CUDA;
    *out = (kj_setup){
        .device = tuning->facts->device,
        .units = tuning->facts->units,
        .is_cpu = tuning->facts->is_cpu,
        .is_cache_warm = tuning->is_cache_warm,
        .seed = tuning->seed,
        .tolerance = problem->tolerance,
        .skew_bytes = takes_any_address && problem->align_bytes < USUAL_ALIGN_BYTES ? problem->align_bytes : 0,
        .array_count = problem->arguments.count,
        .scalar_count = problem->scalars.count,
        .case_count = 1,
    };
    KJ_EACH (scalar, problem->scalars) {
        size_t needed = scalar->is_range ? 3 : kj_value_equal(scalar->value, scalar->other) ? 1 : 2;
        out->case_count = needed > out->case_count ? needed : out->case_count;
    }
    for (size_t i = 0; i < out->array_count; i++) {
        const kj_argument *argument = &problem->arguments.items[i];
        out->arrays[i] = argument->array;
        out->margins[i] = argument->margin;
        out->fills[i] = argument->fill;
        out->is_given[i] = tuning->inputs && tuning->inputs[i].data;
        if (kj_tuning_expects_any(tuning)) /* which are the results of the inputs as they are */
            out->arrays[i].tuning_bits = 0;
    }
    for (size_t i = 0; i < out->case_count; i++)
        KJ_TRY(make_case(arena, problem, i, &out->cases[i]));
    return KJIT_OK;
}
