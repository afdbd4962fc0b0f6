/* The names that tell a built-in op's variants what each run is given. */
#include "base/recipe.h"
#include "codegen/resolver.h"

static kjit_status describe_argument(kj_arena *arena, const char *owner, const char *name, kj_dtype dtype,
                                     const char *kind, kj_value *out)
{
    kj_value *fields;
    const char *prefix = !owner ? "" : kj_same(owner, KJ_RANGES) ? "size_" : KJ_OPERAND_PREFIX;
    KJ_NEED((fields = KJ_NEW(arena, kj_value, 3)) && (name = kj_format(arena, "%s%s", prefix, name)));
    fields[0] = kj_string(name);
    fields[1] = kj_string(kj_dtype_name(dtype));
    fields[2] = kj_string(kind);
    *out = kj_list(fields, 3);
    return KJIT_OK;
}

/* The name in source, the dtype and the role of each array, and then of each scalar. */
static kjit_status define_arguments(kj_resolver *r)
{
    kj_problem *problem = r->problem;
    kj_value *items;
    size_t count = 0;
    KJ_NEED(items = KJ_NEW(r->arena, kj_value, problem->arguments.count + problem->scalars.count));
    KJ_EACH (it, problem->arguments)
        KJ_TRY(describe_argument(r->arena, it->fused_by, it->array.name, it->array.dtype, kj_role_name(it->array.role),
                                 &items[count++]));
    KJ_EACH (it, problem->scalars)
        KJ_TRY(describe_argument(r->arena, it->fused_by, it->name, it->dtype, "scalar", &items[count++]));
    return kj_scope_constant(r->arena, &problem->scope, KJ_ARGUMENTS, kj_list(items, count));
}

static kjit_status define_ranges(kj_resolver *r)
{
    KJ_LIST(kj_value) names = {0};
    KJ_EACH (scalar, r->problem->scalars)
        if (scalar->is_range)
            KJ_NEED(KJ_PUSH(r->arena, &names, kj_string(scalar->name)));
    return kj_scope_constant(r->arena, &r->problem->scope, KJ_RANGES, kj_list(names.items, names.count));
}

kjit_status kj_define_run_names(kj_resolver *r)
{
    const kj_op *op = r->problem->op;
    if (r->problem->scalars.count > KJ_MAX_VARIABLES)
        return KJ_BAD_INPUT("a problem may have at most %d scalars and ranges", KJ_MAX_VARIABLES);
    if (!op->is_builtin || !op->variants.count)
        return KJIT_OK;
    KJ_TRY(define_ranges(r));
    return define_arguments(r);
}
