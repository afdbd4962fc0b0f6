/* From a launch step to the numbers that a driver takes, checked against the limits of the device and the kernel.
 * The caller puts the step's place in front of these errors. */
#pragma once

#include "runtime/backend.h"

/* Finds the step's kernel, and works out all that is constant. */
kjit_status kj_launch_prepare(kj_program *program, kj_launch *launch);

/* Works out the rest, for one run. */
kjit_status kj_launch_bind(const kj_program *program, kj_launch *launch, const kj_bindings *bindings);

/* Puts the step's place in front of a failure. */
static inline kjit_status kj_at_step(const kj_step *step, kjit_status status)
{
    return status == KJIT_OK ? KJIT_OK : KJ_FAIL(status, "%s: %s", step->where, kjit_error());
}

static inline bool kj_has_target(const kj_step *step)
{
    return step->kind == KJ_STEP_SYMBOL || step->kind == KJ_STEP_TEXTURE;
}

static inline bool kj_launch_is_empty(const kj_launch *launch)
{
    return !launch->grid[0] || !launch->grid[1] || !launch->grid[2];
}
