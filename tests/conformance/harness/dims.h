/* For the models of ops whose arrays may have any number of dims. */
#pragma once

#include "tests/conformance/harness/model.h"

enum { DIMS_MOST = 5 };

/* A shape, or strides. */
typedef struct dims {
    size_t rank, at[DIMS_MOST];
} dims;

/* Of rank 0 if there is no such key. */
dims dims_of(kj_words keys, const char *key);
void dims_add(kj_text *spec, const char *key, dims list);

size_t dims_count(dims shape);

/* The strides of a dense array that is repeated along each dim whose bit is set. */
dims dims_strides(dims shape, unsigned repeated);

/* Where the element that is `index`th in row-major order lies. */
size_t dims_place(dims shape, dims strides, size_t index);

/* With up to about most * most elements. Often nearly all are along one dim, so that a line is cut into pieces. */
dims dims_draw(kj_random *random, size_t index, size_t least_rank, int64_t most);

/* Strides with gaps, and perhaps with two dims exchanged. */
dims dims_draw_strides(kj_random *random, dims shape, unsigned repeated);

/* Sometimes makes ranges of some of the members of `shape` whose bits are set. */
void dims_widen_some(kj_random *random, kj_words keys, unsigned allowed, kj_text *changes);

/* The same for any members, as a model's `widen`. */
void dims_widen(kj_random *random, kj_words keys, kj_text *changes);
