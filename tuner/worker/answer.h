/* What one array must hold after a run, and the comparison with what it does hold. All in host memory.
 * Indices count elements from the start of the array's buffer, padding included. */
#pragma once

#include "codegen/problem.h"

/* Fills what a run must not read. Repeated, it is a NaN of every float type, and one that arithmetic does not make. */
enum { KJ_POISON = 0xff };

typedef struct kj_answer {
    const kj_array *array;
    const uint8_t *is_element; /* 0 for each index that is padding; null if none is */
    const uint8_t *before;     /* the buffer before the run; null if it was poisoned */
    uint8_t *want;             /* the buffer after a right run; null for an input */
    bool is_sample;            /* `want` says nothing where it equals `before` */
    double tolerance, rms;     /* as in kj_problem */
    kj_margin margin;
} kj_answer;

/* Makes an answer's `is_element`. */
kjit_status kj_mark_elements(kj_arena *arena, const kj_array *array, const uint8_t **out);

/* The margin that results have: the stated one, or else what the tolerance comes to. */
kj_margin kj_answer_margin(const kj_answer *answer);

/* Makes `want` an empty sample, or a whole answer with the elements of `buffer`, whatever its padding holds. */
void kj_answer_forgo(kj_answer *answer);
void kj_answer_expect(kj_answer *answer, const uint8_t *buffer);

/* Works out `rms` from `want`, and says whether the run made any result that is a finite number other than 0. */
bool kj_answer_study(kj_answer *answer);

/* Whether `data`, which is the array's, has a NaN with the bits of poison. */
bool kj_holds_poison(const kj_array *array, const uint8_t *data);

/* Fails if the reference left part of a float output as it was poisoned. */
kjit_status kj_check_written(const kj_answer *answer);

/* Both take the `count` elements from `first` on, at `got`, and give KJIT_ERROR_TUNING for the first bad one.
 * One checks that inputs and padding are as they were, and the other that results are right. */
kjit_status kj_check_untouched(const kj_answer *answer, size_t first, size_t count, const uint8_t *got);
kjit_status kj_check_results(const kj_answer *answer, size_t first, size_t count, const uint8_t *got);
