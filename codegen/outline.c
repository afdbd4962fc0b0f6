#include "codegen/outline.h"

kjit_status kj_problem_outline(kj_arena *arena, const kj_problem *problem, const kj_facts *facts, kj_outline *out)
{
    *out = (kj_outline){
        .problem = problem->text,
        .family = problem->family,
        .template_hash = problem->op->hash,
        .facts = *facts,
        .align_bytes = problem->align_bytes,
        .sizes = {problem->size_bounds.items, problem->size_bounds.count, 0},
    };
    memset(out->facts.device, 0, sizeof out->facts.device);
    KJ_EACH (argument, problem->arguments) {
        kj_text bytes = {.arena = arena};
        kj_text_add_expr(&bytes, argument->bytes);
        KJ_NEED(kj_text_string(&bytes));
        KJ_NEED(KJ_PUSH(arena, &out->arrays, (kj_outline_array){argument->array, bytes.data, argument->is_constant}));
    }
    KJ_EACH (scalar, problem->scalars)
        KJ_NEED(KJ_PUSH(arena, &out->scalars,
                        (kj_outline_scalar){scalar->name, scalar->dtype, scalar->value, scalar->is_range}));
    return KJIT_OK;
}
