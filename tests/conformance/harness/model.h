/* An op as the conformance harness knows it: a source of problems, and their answers in plain C and double precision.
 * A model shares no code with the templates, and reads nothing from them but the names and dtypes of the arrays. */
#pragma once

#include "base/dtype.h"
#include "base/random.h"
#include "base/words.h"

/* The whole buffer of one argument. */
typedef struct model_array {
    const char *name;
    kj_dtype dtype;
    size_t count;
    double *values; /* on entry, what the run is given; a model overwrites each result */
    double *slack;  /* how far off each result may be. It starts negative, which means that this is no result */
} model_array;

typedef KJ_LIST(model_array) model_arrays;

typedef struct model {
    const char *op;

    /* Appends the keys of a random problem, with no size above `most`. What matters most about it (its dtype, its
     * layout, a size of zero) cycles with `index`, so that a few cases cover all of that. */
    void (*draw)(kj_random *random, size_t index, int64_t most, kj_text *spec);

    /* Appends keys that widen some sizes of that problem to ranges, or make an input constant; or appends none. */
    void (*widen)(kj_random *random, kj_words keys, kj_text *changes);

    /* Works out the results of the problem that `draw` gave these keys. */
    void (*compute)(kj_words keys, model_arrays arrays);
} model;

extern const model gemm_model;

/* Null if the op has none. */
const model *model_find(const char *op);

/* For the models themselves. */
model_array *model_array_named(model_arrays arrays, const char *name);
double model_number(kj_words keys, const char *key, double fallback);

/* From 1 to `most`: often tiny, prime, or a round number, since those take different paths through a kernel. */
int64_t model_draw_size(kj_random *random, int64_t most);

#define MODEL_PICK(random, array) ((array)[kj_random_below(random, KJ_COUNT(array))])
