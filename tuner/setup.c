#include "tuner/setup.h"

#include <math.h>

enum { MIN_SAMPLED_RESULTS = 1024, USUAL_ALIGN_BYTES = 16 };

static int64_t count_results(const kj_problem *problem)
{
    int64_t count = 0;
    KJ_EACH (argument, problem->arguments)
        if (argument->array.role != KJ_IN)
            count += kj_shape_count(&argument->array.shape);
    return count;
}

bool kj_problem_is_trivial(const kj_problem *problem)
{
    return problem->flops == 0 || count_results(problem) == 0;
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

void kj_setup_make(const kj_tuning *tuning, const kj_recipe *reference, kj_setup *out)
{
    const kj_problem *problem = tuning->problem;
    bool takes_any_address = reference->takes_offsets || reference->language == KJ_CUDA;
    *out = (kj_setup){
        .device = tuning->facts->device,
        .is_cpu = tuning->facts->is_cpu,
        .is_cache_warm = tuning->is_cache_warm,
        .seed = tuning->seed,
        .tolerance = problem->tolerance,
        .skew_bytes = takes_any_address && problem->align_bytes < USUAL_ALIGN_BYTES ? problem->align_bytes : 0,
        .array_count = problem->arguments.count,
        .scalar_count = problem->scalars.count,
        .case_count = 1,
    };
    for (size_t i = 0; i < out->scalar_count; i++) {
        const kj_scalar *scalar = &problem->scalars.items[i];
        out->cases[0].scalars[i] = scalar->value;
        out->cases[1].scalars[i] = scalar->other;
        if (!kj_value_equal(scalar->value, scalar->other))
            out->case_count = 2;
    }
    for (size_t i = 0; i < out->array_count; i++) {
        const kj_argument *argument = &problem->arguments.items[i];
        out->arrays[i] = argument->array;
        for (kj_case *each = out->cases; each < out->cases + out->case_count; each++)
            each->is_read[i] = kj_argument_is_read(argument, each->scalars);
    }
}
