/* The pragmas that declare things: an op's signature, and a variant's space. */
#include "base/space.h"
#include "codegen/reader.h"

static kjit_status read_name(kj_template_reader *r, kj_decl_kind kind, kj_decl *out)
{
    *out = (kj_decl){.kind = kind, .place = r->place, .doc = r->comment};
    return kj_expect_name(r->arena, &r->at, &out->name);
}

static kjit_status read_optional(kj_template_reader *r, const char *token, const kj_expr **out)
{
    return kj_accept(&r->at, token) ? kj_read_expr(r, out) : KJIT_OK;
}

/* `: NAME`, for a dtype or a name that stands for one. */
static kjit_status read_dtype(kj_template_reader *r, const kj_expr **out)
{
    const char *name;
    kj_dtype dtype;
    KJ_TRY(kj_expect(&r->at, ":"));
    KJ_TRY(kj_expect_name(r->arena, &r->at, &name));
    if (!kj_find_known(r, name) && !kj_dtype_find(name, &dtype))
        return KJ_UNKNOWN("dtype", name, kj_dtype_names());
    KJ_TRY(kj_expr_parse(r->arena, name, out));
    return kj_check_names(r, *out, NULL);
}

static kjit_status fits_signature(kj_template_reader *r, const kj_decl *decl, bool *out)
{
    const kj_expr *singles[] = {decl->value,  decl->values,     decl->other,       decl->dtype,
                                decl->absent, decl->written_if, decl->constant_if, decl->along};
    const kj_exprs lists[] = {
        {singles, sizeof singles / sizeof(const kj_expr *), 0}, decl->dims, decl->strides, decl->within};
    *out = r->is_signature_open;
    for (size_t i = 0; i < KJ_COUNT(lists); i++)
        KJ_EACH (expr, lists[i])
            if (*expr)
                KJ_TRY(kj_check_names(r, *expr, out));
    return KJIT_OK;
}

static kjit_status not_for_signature(void)
{
    return KJ_BAD_INPUT("this line describes the problem, so it can't depend on the device or on a tuned parameter");
}

static size_t count_kind(kj_decls decls, kj_decl_kind kind)
{
    size_t count = 0;
    KJ_EACH (decl, decls)
        count += decl->kind == kind;
    return count;
}

/* A `let` or `require` belongs to the signature if it can, and otherwise to the variant. */
static kjit_status add(kj_template_reader *r, const kj_decl *decl)
{
    bool fits;
    KJ_TRY(fits_signature(r, decl, &fits));
    bool is_in_signature = fits && decl->kind != KJ_DECL_TUNE;
    if (!is_in_signature && decl->kind != KJ_DECL_TUNE && decl->kind != KJ_DECL_LET && decl->kind != KJ_DECL_REQUIRE)
        return not_for_signature();

    kj_decls *decls = is_in_signature ? &r->op->signature : &r->variant->decls;
    KJ_NEED(KJ_PUSH(r->arena, decls, *decl));
    if (count_kind(*decls, KJ_DECL_TUNE) > KJ_MAX_PARAMETERS || count_kind(*decls, KJ_DECL_ARRAY) > KJ_MAX_BUFFERS ||
        count_kind(*decls, KJ_DECL_SCALAR) > KJ_MAX_VARIABLES)
        return KJ_BAD_INPUT("a template may have at most %d tuned parameters, %d arrays and %d scalars",
                            KJ_MAX_PARAMETERS, KJ_MAX_BUFFERS, KJ_MAX_VARIABLES);
    if (!decl->name)
        return KJIT_OK;

    kj_known known = {decl->name, KJ_KNOWN_VALUE, is_in_signature, decl->dtype};
    if (decl->kind == KJ_DECL_ARRAY || decl->kind == KJ_DECL_SCALAR)
        known.kind = decl->kind == KJ_DECL_ARRAY ? KJ_KNOWN_ARRAY : KJ_KNOWN_SCALAR;
    return kj_declare(r, known);
}

kjit_status kj_read_op(kj_template_reader *r)
{
    if (r->op_name)
        return KJ_BAD_INPUT("the op is already named '%s'", r->op_name);
    return kj_expect_name(r->arena, &r->at, &r->op_name);
}

static kjit_status read_size(kj_template_reader *r, kj_decl_kind kind)
{
    kj_decl decl;
    KJ_TRY(read_name(r, kind, &decl));
    KJ_TRY(read_optional(r, "=", &decl.value));
    return add(r, &decl);
}

kjit_status kj_read_size(kj_template_reader *r)
{
    return read_size(r, KJ_DECL_SIZE);
}

kjit_status kj_read_sizes(kj_template_reader *r)
{
    return read_size(r, KJ_DECL_SIZES);
}

static kjit_status read_choice(kj_template_reader *r, kj_decl_kind kind)
{
    kj_decl decl;
    KJ_TRY(read_name(r, kind, &decl));
    KJ_TRY(kj_expect(&r->at, "="));
    KJ_TRY(kj_read_expr(r, &decl.values));
    KJ_TRY(read_optional(r, "default", &decl.value));
    return add(r, &decl);
}

kjit_status kj_read_option(kj_template_reader *r)
{
    return read_choice(r, KJ_DECL_OPTION);
}

kjit_status kj_read_tune(kj_template_reader *r)
{
    return read_choice(r, KJ_DECL_TUNE);
}

kjit_status kj_read_scalar(kj_template_reader *r)
{
    kj_decl decl;
    KJ_TRY(read_name(r, KJ_DECL_SCALAR, &decl));
    KJ_TRY(read_dtype(r, &decl.dtype));
    KJ_TRY(read_optional(r, "=", &decl.value));
    KJ_TRY(read_optional(r, "also", &decl.other));
    return add(r, &decl);
}

/* What follows the `*` of a list that is spread. */
static kjit_status read_spread(kj_template_reader *r, const char *end, kj_exprs *out)
{
    const kj_expr *list;
    KJ_TRY(kj_read_expr(r, &list));
    KJ_NEED(KJ_PUSH(r->arena, out, list));
    return kj_expect(&r->at, end);
}

static kjit_status read_strides(kj_template_reader *r, kj_decl *decl)
{
    const char *at = r->at;
    if (decl->strides.count || !(decl->spreads_strides = kj_accept(&at, "(") && kj_accept(&at, "*")))
        return kj_read_clause(r, "strides", decl->dims.count, decl->spreads_dims ? KJ_MAX_RANK : decl->dims.count,
                              &decl->strides);
    r->at = at;
    return read_spread(r, ")", &decl->strides);
}

static kjit_status read_dims(kj_template_reader *r, kj_decl *decl)
{
    KJ_TRY(kj_expect(&r->at, "["));
    if (kj_accept(&r->at, "]"))
        return KJIT_OK;
    if ((decl->spreads_dims = kj_accept(&r->at, "*")))
        return read_spread(r, "]", &decl->dims);
    do {
        const kj_expr *dim;
        KJ_TRY(kj_read_expr(r, &dim));
        KJ_NEED(KJ_PUSH(r->arena, &decl->dims, dim));
        if (kj_accept(&r->at, "?") && ++decl->optional_dims != decl->dims.count)
            return KJ_BAD_INPUT("only leading dimensions can be optional");
    } while (kj_accept(&r->at, ","));
    if (decl->dims.count > KJ_MAX_RANK)
        return KJ_BAD_INPUT("an array may have at most %d dimensions", KJ_MAX_RANK);
    return kj_expect(&r->at, "]");
}

/* Its own two names hide any others. */
static kjit_status read_fill(kj_template_reader *r, kj_decl *decl)
{
    size_t known_count = r->known.count;
    bool fits = true;
    kj_exprs clause = {0};
    KJ_NEED(KJ_PUSH(r->arena, &r->known, (kj_known){KJ_FILL_INDEX, KJ_KNOWN_VALUE, true, NULL}));
    KJ_NEED(KJ_PUSH(r->arena, &r->known, (kj_known){KJ_FILL_RANDOM, KJ_KNOWN_VALUE, true, NULL}));
    KJ_TRY(kj_read_clause(r, "fill", 1, 1, &clause));
    KJ_TRY(kj_check_names(r, decl->fill = clause.items[0], &fits));
    r->known.count = known_count;
    return fits ? KJIT_OK : not_for_signature();
}

/* Where a clause of one expression is kept. */
static const kj_expr **field_of(kj_decl *decl, const char *clause)
{
    const struct {
        const char *clause;
        const kj_expr **field;
    } fields[] = {{"fill", &decl->fill},
                  {"absent", &decl->absent},
                  {"read_if", &decl->other},
                  {"vectors", &decl->values},
                  {"along", &decl->along},
                  {"written_if", &decl->written_if},
                  {"constant_if", &decl->constant_if},
                  {"transposed_by", &decl->transposed_by},
                  {"kept_if", &decl->kept_if}};
    for (size_t i = 0; i < KJ_COUNT(fields); i++)
        if (kj_same(fields[i].clause, clause))
            return fields[i].field;
    return &decl->value;
}

/* `clauses` ends with null. */
static kjit_status read_clause(kj_template_reader *r, const char *const *clauses, kj_decl *decl)
{
    kj_names allowed = {(const char **)clauses, 0, 0};
    while (allowed.items[allowed.count])
        allowed.count++;

    const char *name;
    KJ_TRY(kj_expect_name(r->arena, &r->at, &name));
    if (kj_find_name(allowed, name) < 0)
        return KJ_UNKNOWN("clause", name, allowed);
    if (kj_same(name, "strides"))
        return read_strides(r, decl);
    if (kj_same(name, "within"))
        return kj_read_clause(r, name, 1, 2, &decl->within);

    const kj_expr **value = field_of(decl, name);
    if (*value)
        return KJ_BAD_INPUT("%s is given twice", name);
    if (value == &decl->fill)
        return read_fill(r, decl);
    kj_exprs clause = {0};
    KJ_TRY(kj_read_clause(r, name, 1, 1, &clause));
    *value = clause.items[0];
    return KJIT_OK;
}

static kjit_status read_type_and_clauses(kj_template_reader *r, const char *const *clauses, kj_decl *decl)
{
    KJ_TRY(read_dtype(r, &decl->dtype));
    KJ_TRY(read_dims(r, decl));
    while (kj_is_name_char(*kj_skip_space(r->at)))
        KJ_TRY(read_clause(r, clauses, decl));
    return KJIT_OK;
}

kjit_status kj_read_array(kj_template_reader *r, kj_role role, kj_decl *out)
{
    static const char *const clauses[][7] = {
        [KJ_IN] = {"strides", "fill", "absent", "tuning_bits", "constant_if", "transposed_by"},
        [KJ_OUT] = {"strides", "within", "read_if"},
        [KJ_INOUT] = {"strides", "fill", "within", "tuning_bits", "written_if"},
        [KJ_WORKSPACE] = {"strides"},
        [KJ_TEMPORARY] = {"kept_if"},
    };
    KJ_TRY(read_name(r, KJ_DECL_ARRAY, out));
    out->role = role;
    KJ_TRY(read_type_and_clauses(r, clauses[role], out));
    const kj_expr *flip = out->transposed_by;
    if (flip && (flip->kind != KJ_EXPR_NAME || !kj_op_find_decl(r->op, KJ_DECL_OPTION, flip->name)))
        return KJ_BAD_INPUT("transposed_by takes the name of an option whose values are 0 and 1");
    return KJIT_OK;
}

/* Its code is in terms of the dialect, which only built-in ops have. */
kjit_status kj_read_fused(kj_template_reader *r)
{
    static const char *const suffixes[] = {"_arrays", "_scalars", "_is_real"};
    static const char *const clauses[] = {"vectors", "along", "absent", "tuning_bits", NULL};
    kj_decl decl;
    if (!r->op->is_builtin)
        return KJ_BAD_INPUT("'fused' is only for built-in ops");
    KJ_TRY(read_name(r, KJ_DECL_FUSED, &decl));
    if (kj_accept(&r->at, "(")) {
        KJ_TRY(kj_expect_name(r->arena, &r->at, &decl.parameter));
        KJ_TRY(read_dtype(r, &decl.other));
        KJ_TRY(kj_expect(&r->at, ")"));
    }
    KJ_TRY(read_type_and_clauses(r, clauses, &decl));
    for (size_t i = 0; i < KJ_COUNT(suffixes); i++) {
        kj_known list = {kj_format(r->arena, "%s%s", decl.name, suffixes[i]), KJ_KNOWN_VALUE, true, NULL};
        KJ_NEED(list.name);
        KJ_TRY(kj_declare(r, list));
    }
    return add(r, &decl);
}

static kjit_status read_argument(kj_template_reader *r, kj_role role)
{
    kj_decl decl;
    KJ_TRY(kj_read_array(r, role, &decl));
    return add(r, &decl);
}

kjit_status kj_read_in(kj_template_reader *r)
{
    return read_argument(r, KJ_IN);
}

kjit_status kj_read_out(kj_template_reader *r)
{
    return read_argument(r, KJ_OUT);
}

kjit_status kj_read_inout(kj_template_reader *r)
{
    return read_argument(r, KJ_INOUT);
}

static kjit_status check_input(const kj_template_reader *r, const char *name)
{
    const kj_decl *array = kj_op_find_decl(r->op, KJ_DECL_ARRAY, name);
    return array && array->role == KJ_IN ? KJIT_OK : KJ_BAD_INPUT("no earlier 'in' line declares '%s'", name);
}

kjit_status kj_read_feature(kj_template_reader *r)
{
    kj_decl decl;
    KJ_TRY(read_name(r, KJ_DECL_SIZE, &decl));
    KJ_TRY(kj_expect(&r->at, "="));
    KJ_TRY(kj_expect(&r->at, "steps"));
    KJ_TRY(kj_expect(&r->at, "("));
    KJ_TRY(kj_expect_name(r->arena, &r->at, &decl.parameter));
    KJ_TRY(check_input(r, decl.parameter));
    KJ_TRY(kj_expect(&r->at, ","));
    KJ_TRY(kj_read_expr(r, &decl.other));
    KJ_TRY(kj_expect(&r->at, ")"));
    KJ_NEED(decl.value = kj_expr_constant(r->arena, kj_int(0)));
    return add(r, &decl);
}

kjit_status kj_read_csr(kj_template_reader *r)
{
    static const char *const clauses[] = {"halved_if", NULL};
    kj_decl decl;
    KJ_TRY(read_name(r, KJ_DECL_CSR, &decl));
    KJ_TRY(read_dims(r, &decl));
    if (decl.dims.count != 2 || decl.optional_dims)
        return KJ_BAD_INPUT("a matrix has two dimensions");
    if (kj_is_name_char(*kj_skip_space(r->at)))
        KJ_TRY(read_clause(r, clauses, &decl));
    for (kj_csr_part i = 0; i < KJ_CSR_PARTS; i++) {
        const char *array;
        KJ_NEED(array = kj_format(r->arena, "%s%s", decl.name, kj_csr_suffix(i)));
        KJ_TRY(check_input(r, array));
    }
    return add(r, &decl);
}

kjit_status kj_read_let(kj_template_reader *r)
{
    kj_decl decl;
    KJ_TRY(read_name(r, KJ_DECL_LET, &decl));
    KJ_TRY(kj_expect(&r->at, "="));
    KJ_TRY(kj_read_expr(r, &decl.value));
    return add(r, &decl);
}

kjit_status kj_read_require(kj_template_reader *r)
{
    kj_decl decl = {.kind = KJ_DECL_REQUIRE, .place = r->place, .doc = r->comment};
    KJ_TRY(kj_read_expr(r, &decl.value));
    return add(r, &decl);
}

static kjit_status read_formula(kj_template_reader *r, kj_formula *out)
{
    if (out->expr)
        return KJ_BAD_INPUT("this was given before, on line %d", out->place.line);
    out->place = r->place;
    return kj_read_expr(r, &out->expr);
}

static kjit_status read_op_formula(kj_template_reader *r, kj_formula *out)
{
    bool fits = r->is_signature_open;
    KJ_TRY(read_formula(r, out));
    KJ_TRY(kj_check_names(r, out->expr, &fits));
    return fits ? KJIT_OK : not_for_signature();
}

kjit_status kj_read_tolerance(kj_template_reader *r)
{
    return read_op_formula(r, &r->op->tolerance);
}

kjit_status kj_read_flops(kj_template_reader *r)
{
    return read_op_formula(r, &r->op->flops);
}

kjit_status kj_read_bytes(kj_template_reader *r)
{
    return read_op_formula(r, &r->op->bytes);
}

kjit_status kj_read_rank(kj_template_reader *r)
{
    return read_formula(r, &r->variant->rank);
}
