/* Running one config on a device, and holding it to a model. */
#pragma once

#include "codegen/generate.h"
#include "runtime/runtime.h"
#include "tests/conformance/harness/model.h"

typedef struct check {
    kj_device *device;
    const model *model;
    kj_words keys;
    const kj_problem *problem; /* with fixed sizes, which the keys give. The recipe may take some of them as ranges */
    const kj_recipe *recipe;
    uint64_t seed;
    size_t guard_bytes; /* on each side of every buffer; a multiple of 256 */
} check;

/* Fails unless every result is within the model's slack, and every other byte (guard zones, inputs, the gaps in an
 * output) is as it was. What the run may not read is NaN, or all ones. Arrays have only the spec's alignment. */
kjit_status check_recipe(const check *self);
