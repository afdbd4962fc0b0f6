#include "tests/conformance/harness/model.h"

const model *model_find(const char *op)
{
    static const model *const models[] = {&gemm_model, NULL};
    for (const model *const *each = models; *each; each++)
        if (kj_same((*each)->op, op))
            return *each;
    return NULL;
}

model_array *model_array_named(model_arrays arrays, const char *name)
{
    KJ_EACH (array, arrays)
        if (kj_same(array->name, name))
            return array;
    return NULL;
}

double model_number(kj_words keys, const char *key, double fallback)
{
    const char *word = kj_words_find(keys, key);
    double value;
    return word && kj_parse_real(word, &value) ? value : fallback;
}

int64_t model_draw_size(kj_random *random, int64_t most)
{
    static const int64_t tiny[] = {1, 1, 2, 3, 5, 8}, primes[] = {7, 13, 17, 31, 67, 127, 131, 257, 521};
    static const int64_t steps[] = {4, 8, 16, 16, 32, 64, 128};
    int64_t size = 1 + (int64_t)kj_random_below(random, (size_t)most), step = MODEL_PICK(random, steps);
    switch (kj_random_below(random, 6)) {
    case 0:
        return MODEL_PICK(random, tiny);
    case 1:
        step = MODEL_PICK(random, primes);
        return step <= most ? step : size;
    case 2:
        return size;
    default:
        return size < step ? size : size / step * step;
    }
}
