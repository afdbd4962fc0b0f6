/* The rig: a worker's own copies of a problem's arrays, on which programs are run and their results checked.
 * It lasts as long as the process. */
#pragma once

#include "runtime/runtime.h"
#include "tuner/protocol.h"

typedef struct kj_rig kj_rig;

/* The setup must last as long as the rig, which lives in `arena`. */
kjit_status kj_rig_open(kj_arena *arena, kj_device *device, const kj_setup *setup, kj_rig **out);

/* Replaces the data that was made for an array, except where a smaller case has a fill. */
kjit_status kj_rig_set_input(kj_rig *rig, size_t array, kj_blob data);

/* Makes data again for each array that was given some. The answers must then be learnt anew. */
kjit_status kj_rig_refill(kj_rig *rig);

/* Readies the buffers for a run of `recipe` in one of the cases: restores what it reads, poisons the rest and its
 * workspace, and writes the guard zones. So nothing that one run does can reach the next. */
kjit_status kj_rig_stage(kj_rig *rig, const kj_recipe *recipe, size_t case_index, kj_bindings *out);

/* A kj_provider whose user is the rig, for the recipe that was staged. Its memory is poisoned and guarded too. */
kjit_status kj_rig_provide(void *user, size_t buffer, size_t bytes, kj_ptr *out);

/* The next two follow a run of the recipe that was staged, which must still exist. A run at fault gives
 * KJIT_ERROR_TUNING, and sets `*outcome`. */

/* Takes the results as the right ones, or a sample of them. `*is_telling` is as kj_answer_study has it. */
kjit_status kj_rig_learn(kj_rig *rig, bool is_sample, bool *is_telling, kj_outcome *outcome);
kjit_status kj_rig_judge(kj_rig *rig, kj_outcome *outcome);

/* In place of learning: takes an empty sample as the answer in each case. */
kjit_status kj_rig_forgo(kj_rig *rig);

/* After either: takes `data` as the whole of an output's right contents in case 0. */
kjit_status kj_rig_expect(kj_rig *rig, size_t array, kj_blob data, bool *is_telling);

/* Replaces each case's sample by the whole results that were last judged against it. */
kjit_status kj_rig_adopt(kj_rig *rig);

/* Once the answers are whole: the exam, as it is stored. Empty if more data was given than an exam may hold. */
kjit_status kj_rig_exam(const kj_rig *rig, kj_arena *arena, kj_blob *out);
