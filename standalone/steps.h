/* Taking a kernel's steps: those of its preparation, or those of one run. */
#pragma once

#include "standalone/backend.h"

static inline bool kj_has_work(const kj_step *step, const kj_run *run)
{
    if (step->kind != KJ_STEP_LAUNCH)
        return kj_word(run, step->bytes) != 0;
    return kj_word(run, step->grid[0]) && kj_word(run, step->grid[1]) && kj_word(run, step->grid[2]);
}

/* ---- Steps that only prepare ---- */

static kjit_status kj_allocate_late(kj_program *program, const kj_step *step, kj_run *run)
{
    size_t bytes = run->preparing->late_bytes[step->buffer] = kj_word(run, step->bytes);
    KJ_TRY(kj_allocate(program->device, bytes ? bytes : 1, &run->preparing->late[step->buffer]));
    run->buffers[step->buffer] = (kj_ptr){run->preparing->late[step->buffer], 0};
    return KJIT_OK;
}

static kjit_status kj_read_local(const kj_program *program, const kj_step *step, kj_run *run)
{
    kj_dtype dtype = program->kernel->buffers[step->buffer].dtype;
    kj_ptr from = run->buffers[step->buffer];
    size_t offset_bytes = kj_word(run, step->value), spare_bits = 64 - 8 * kj_item_bytes(dtype);
    uint64_t bits = 0;
    if (offset_bytes >= kj_word(run, step->bytes))
        return KJ_BAD_INPUT("a step reads past the end of an array");
    KJ_TRY(kj_fetch(run->stream, (kj_ptr){from.base, from.offset_bytes + offset_bytes}, kj_item_bytes(dtype), &bits));
    run->locals[step->local] = dtype <= KJ_I64 ? (uint64_t)((int64_t)(bits << spare_bits) >> spare_bits) : bits;
    return KJIT_OK;
}

static kjit_status kj_fail_check(const kj_step *step, const kj_run *run)
{
    const char *rest = step->name, *gap;
    kj_set_error("%s", "");
    for (size_t i = 0; i < step->arg_count && (gap = strstr(rest, "{}")); i++, rest = gap + strlen("{}"))
        kj_set_error("%s%.*s%" PRId64, kj_last_error, (int)(gap - rest), rest,
                     (int64_t)kj_word(run, step->args[i].value));
    return KJ_BAD_INPUT("%s%s", kj_last_error, rest);
}

/* ---- All of them ---- */

static inline kjit_status kj_derive_step(const kj_step *step, kj_run *run)
{
    return step->derive ? step->derive(run->inputs, run->locals, run->derived) : KJIT_OK;
}

static kjit_status kj_take_span(kj_program *program, size_t first, size_t end, bool must_refill, kj_run *run);

static kjit_status kj_steer(kj_program *program, size_t index, bool must_refill, kj_run *run)
{
    const kj_step *step = &program->kernel->steps[index];
    for (uint64_t turn = 0; step->kind == KJ_STEP_REPEAT; turn++) {
        run->locals[step->local] = turn;
        KJ_TRY(kj_derive_step(step, run));
        if (!kj_word(run, step->value))
            return KJIT_OK;
        KJ_TRY(kj_take_span(program, index + 1, index + 1 + step->body_count, must_refill, run));
    }
    if (!run->preparing || step->kind == KJ_STEP_NOTHING)
        return KJIT_OK;
    KJ_TRY(kj_derive_step(step, run));
    if (step->kind == KJ_STEP_CHECK)
        return kj_word(run, step->value) ? KJIT_OK : kj_fail_check(step, run);
    return step->kind == KJ_STEP_READ ? kj_read_local(program, step, run) : kj_allocate_late(program, step, run);
}

static kjit_status kj_take_span(kj_program *program, size_t first, size_t end, bool must_refill, kj_run *run)
{
    for (size_t i = first; i < end; i++) {
        const kj_step *step = &program->kernel->steps[i];
        bool is_refill = must_refill && step->is_preparation && step->kind >= KJ_STEP_SYMBOL;
        if (step->is_preparation != !!run->preparing && !is_refill)
            continue;
        if (step->kind < KJ_STEP_LAUNCH) {
            KJ_TRY(kj_steer(program, i, must_refill, run));
            i += step->body_count;
            continue;
        }
        KJ_TRY(kj_derive_step(step, run));
        if (kj_has_work(step, run))
            KJ_TRY(kj_take_step(program, i, run));
    }
    return KJIT_OK;
}

/* A step that prepares a target is taken again in a run, unless the target is known to hold that run's constants. */
static inline kjit_status kj_take_steps(kj_program *program, kj_run *run)
{
    const kj_kernel *kernel = program->kernel;
    bool must_refill = kernel->has_targets && (program->is_in_graph || program->held != run->prepared->serial);
    if (must_refill)
        program->held = 0;
    KJ_TRY(kj_take_span(program, 0, kernel->step_count, must_refill, run));
    if (must_refill)
        program->held = run->prepared->serial;
    return KJIT_OK;
}
