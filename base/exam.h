/* An exam: the inputs that a problem's configs were verified on, as ways to make them again, and a sample of the right
 * results. Plain data, which is kept with a winner for the test of its exports. */
#pragma once

#include "base/recipe.h"

enum {
    KJ_EXAM_SAMPLES = 64,        /* of each output in each case */
    KJ_MAX_EXAM_BYTES = 4 << 20, /* of the inputs that came from the user, which are kept whole */
};

typedef enum kj_content {
    KJ_CONTENT_POISON, /* a run does not read it */
    KJ_CONTENT_FILLED, /* as tuner/fill.h makes it, and then rounded for tuning */
    KJ_CONTENT_GIVEN,
} kj_content;

typedef struct kj_sample {
    int64_t offset; /* in elements */
    uint64_t bits;
} kj_sample;

typedef struct kj_exam_array {
    kj_array array;
    kj_content content;  /* before the run */
    uint64_t state;      /* of its random numbers */
    const char *formula; /* of its fill; empty if it has none */

    /* A float result is right if |got - want| <= absolute + relative * |want|. */
    KJ_LIST(kj_sample) samples;
    double absolute, relative;
} kj_exam_array;

typedef struct kj_exam_case {
    KJ_LIST(kj_value) scalars;
    KJ_LIST(kj_exam_array) arrays;
} kj_exam_case;

typedef struct kj_exam {
    kj_blob given[KJ_MAX_BUFFERS];
    KJ_LIST(kj_exam_case) cases;
} kj_exam;

/* What is read points into the stream, or lives in `arena`. Reading checks that samples lie within their arrays. */
void kj_exam_write(kj_text *wire, const kj_exam *exam);
kjit_status kj_exam_read(kj_arena *arena, kj_blob wire, kj_exam *out);
