#pragma once

#include "base/exam.h"
#include "tuner/worker/answer.h"

/* Sets the samples and the margin of an output from its answer, which must be whole. */
kjit_status kj_answer_sample(kj_arena *arena, const kj_answer *answer, kj_exam_array *out);
