#include "tuner/worker/sampling.h"

#include "base/random.h"

/* The first and the last element, where edges go wrong, and one from each equal stretch between. */
static int64_t sampled_index(int64_t count, int64_t place, kj_random *random)
{
    if (count <= KJ_EXAM_SAMPLES || place == 0)
        return place;
    int64_t stretch = count / KJ_EXAM_SAMPLES;
    int64_t start = place * stretch + place * (count % KJ_EXAM_SAMPLES) / KJ_EXAM_SAMPLES;
    return place == KJ_EXAM_SAMPLES - 1 ? count - 1 : start + (int64_t)kj_random_below(random, (size_t)stretch);
}

kjit_status kj_answer_sample(kj_arena *arena, const kj_answer *answer, kj_exam_array *out)
{
    const kj_array *array = answer->array;
    size_t item_bytes = kj_dtype_bytes(array->dtype);
    int64_t count = kj_shape_count(&array->shape);
    kj_random random = {0};
    for (int64_t place = 0; place < count && place < KJ_EXAM_SAMPLES; place++) {
        kj_sample sample = {kj_strided_offset(&array->shape, array->strides, sampled_index(count, place, &random)), 0};
        memcpy(&sample.bits, answer->want + (size_t)sample.offset * item_bytes, item_bytes);
        KJ_NEED(KJ_PUSH(arena, &out->samples, sample));
    }
    kj_margin margin = kj_answer_margin(answer);
    out->absolute = margin.absolute;
    out->relative = margin.relative;
    return KJIT_OK;
}
