/* The pragmas that add to a recipe as the template is expanded. */
#include "codegen/reader.h"

static kjit_status add(kj_template_reader *r, kj_node node)
{
    node.place = r->place;
    KJ_NEED(KJ_PUSH(r->arena, r->body, node));
    return KJIT_OK;
}

kjit_status kj_read_flag(kj_template_reader *r)
{
    kj_node node = {.kind = KJ_NODE_FLAG};
    KJ_TRY(kj_read_expr(r, &node.expr));
    return add(r, node);
}

kjit_status kj_read_workspace(kj_template_reader *r)
{
    kj_decl *array;
    KJ_NEED(array = KJ_NEW(r->arena, kj_decl, 1));
    KJ_TRY(kj_read_array(r, KJ_WORKSPACE, array));
    KJ_TRY(kj_declare(r, (kj_known){.name = array->name, .kind = KJ_KNOWN_ARRAY}));
    return add(r, (kj_node){.kind = KJ_NODE_WORKSPACE, .array = array});
}

static kjit_status unknown_argument(kj_template_reader *r, const char *name)
{
    kj_names arguments = {0};
    KJ_EACH (known, r->known)
        if (known->kind == KJ_KNOWN_ARRAY || known->kind == KJ_KNOWN_SCALAR)
            KJ_NEED(KJ_PUSH(r->arena, &arguments, known->name));
    return KJ_UNKNOWN("argument", name, arguments);
}

kjit_status kj_read_zero(kj_template_reader *r)
{
    kj_node node = {.kind = KJ_NODE_ZERO};
    KJ_TRY(kj_expect_name(r->arena, &r->at, &node.text));
    const kj_known *known = kj_find_known(r, node.text);
    return known && known->kind == KJ_KNOWN_ARRAY ? add(r, node) : unknown_argument(r, node.text);
}

/* `local(bytes)`, or `DTYPE(value)`, after the name. */
static kjit_status read_call_operand(kj_template_reader *r, const char *name, kj_launch_operand *out)
{
    kj_exprs args = {0};
    kj_dtype dtype;
    out->kind = kj_same(name, "local") ? KJ_ARG_LOCAL : KJ_ARG_SCALAR;
    if (out->kind == KJ_ARG_SCALAR) {
        if (!kj_find_known(r, name) && !kj_dtype_find(name, &dtype))
            return KJ_BAD_INPUT("'%s' is not a dtype: a value is passed as, for example, i32(...)", name);
        KJ_TRY(kj_expr_parse(r->arena, name, &out->dtype));
    }
    KJ_TRY(kj_read_clause(r, name, 1, 1, &args));
    out->value = args.items[0];
    return KJIT_OK;
}

static kjit_status read_operand(kj_template_reader *r, kj_launch_operand *out)
{
    const char *name;
    char first = *kj_skip_space(r->at);
    if (!kj_is_name_char(first) || kj_is_digit(first))
        return KJ_EXPECTED("an array, a scalar, or a value with its type, as i32(1)", r->at);
    KJ_TRY(kj_expect_name(r->arena, &r->at, &name));
    if (*kj_skip_space(r->at) == '(')
        return read_call_operand(r, name, out);

    const kj_known *known = kj_find_known(r, name);
    if (!known)
        return unknown_argument(r, name);
    if (known->kind == KJ_KNOWN_ARRAY) {
        *out = (kj_launch_operand){.kind = KJ_ARG_BUFFER, .buffer = name};
        return kj_accept(&r->at, "+") ? kj_read_expr(r, &out->value) : kj_expr_parse(r->arena, "0", &out->value);
    }
    if (known->kind == KJ_KNOWN_FUSED) {
        out->fused = name;
        return KJIT_OK;
    }
    if (known->kind != KJ_KNOWN_SCALAR)
        return KJ_BAD_INPUT("'%s' needs the type that the kernel takes it as, such as i32(%s)", name, name);
    *out = (kj_launch_operand){.kind = KJ_ARG_SCALAR, .dtype = known->dtype};
    return kj_expr_parse(r->arena, name, &out->value);
}

static kjit_status read_operands(kj_template_reader *r, kj_launch *launch)
{
    KJ_TRY(kj_expect(&r->at, "("));
    if (kj_accept(&r->at, ")"))
        return KJIT_OK;
    do {
        kj_launch_operand operand = {0};
        KJ_TRY(read_operand(r, &operand));
        KJ_NEED(KJ_PUSH(r->arena, &launch->operands, operand));
    } while (kj_accept(&r->at, ","));
    return kj_expect(&r->at, ")");
}

static kjit_status read_geometry(kj_template_reader *r, kj_launch *launch)
{
    static const char *const names[] = {"grid", "block", "shared"};
    static const size_t most[] = {3, 3, 1};
    kj_exprs *const clauses[] = {&launch->grid, &launch->block, &launch->shared};

    while (kj_is_name_char(*kj_skip_space(r->at))) {
        const char *name;
        KJ_TRY(kj_expect_name(r->arena, &r->at, &name));
        ptrdiff_t clause = kj_find_name(KJ_NAMES(names), name);
        if (clause < 0)
            return KJ_UNKNOWN("clause", name, KJ_NAMES(names));
        KJ_TRY(kj_read_clause(r, name, 1, most[clause], clauses[clause]));
    }
    return launch->grid.count && launch->block.count ? KJIT_OK
                                                     : KJ_BAD_INPUT("a launch needs grid(...) and block(...)");
}

kjit_status kj_read_launch(kj_template_reader *r)
{
    kj_launch *launch;
    KJ_NEED(launch = KJ_NEW(r->arena, kj_launch, 1));
    kj_node node = {.kind = KJ_NODE_LAUNCH, .launch = launch};
    KJ_TRY(kj_expect_name(r->arena, &r->at, &node.text));
    KJ_TRY(read_operands(r, launch));
    KJ_TRY(read_geometry(r, launch));
    r->launch_count++;
    return add(r, node);
}
