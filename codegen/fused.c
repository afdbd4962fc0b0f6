/* A key whose value is an expression for the kernel to compute. Its free names are further arguments of the problem:
 * scalars if the spec gives them a number, and otherwise arrays that broadcast as NumPy's do. */
#include "codegen/c_text.h"
#include "codegen/evaluate.h"
#include "codegen/resolver.h"

typedef struct fusion {
    kj_resolver *r;
    const kj_decl *decl;
    const char *source;
    const kj_expr *expr;
    kj_names operands;

    kj_array result;
    const kj_scope *scope; /* of the expression */
    KJ_LIST(kj_c_variable) slots;
    KJ_LIST(kj_value) arrays, scalars; /* as the template sees them */
} fusion;

static kjit_status in_expression(const fusion *f, kjit_status status)
{
    if (status != KJIT_ERROR_INPUT)
        return status;
    return KJ_BAD_INPUT("%s='%.200s': %s", f->decl->name, f->source, kjit_error());
}

/* ---- Finding the operands ---- */

/* A let is the template's private name, so an operand may have it too. */
static const kj_decl *find_public(kj_decls decls, const char *name)
{
    KJ_EACH (decl, decls)
        if (decl->name && decl->kind != KJ_DECL_LET && kj_same(decl->name, name))
            return decl;
    return NULL;
}

static kjit_status find_operands(fusion *f)
{
    const kj_op *op = f->r->problem->op;
    kj_names names = {0};
    KJ_TRY(kj_expr_parse(f->r->arena, f->source, &f->expr));
    KJ_TRY(kj_expr_names(f->r->arena, f->expr, &names));
    KJ_EACH (name, names) {
        const kj_decl *own = find_public(op->signature, *name);
        if (kj_same(*name, f->decl->parameter) || (own && own->kind == KJ_DECL_SIZE))
            continue;
        KJ_EACH (variant, op->variants)
            own = own ? own : find_public(variant->decls, *name);
        if (own || kj_same(*name, "align") || kj_same(*name, KJ_CONSTANTS) || kj_same(*name, "variant"))
            return KJ_BAD_INPUT("the name '%s' is taken by the op, so give that operand another", *name);
        KJ_NEED(KJ_PUSH(f->r->arena, &f->operands, *name));
    }
    return KJIT_OK;
}

static kjit_status start(kj_resolver *r, const kj_decl *decl, fusion *out)
{
    const char *word = kj_words_find(r->keys, decl->name);
    *out = (fusion){.r = r, .decl = decl, .source = word ? word : decl->parameter};
    return in_expression(out, find_operands(out));
}

kjit_status kj_survey_fused(kj_resolver *r, const kj_decl *decl, kj_names *known)
{
    static const char *const suffixes[] = {"", "_shape", "_dtype"};
    fusion f;
    KJ_TRY(start(r, decl, &f));
    KJ_EACH (name, f.operands) {
        for (size_t i = 0; i < (kj_words_find(r->keys, *name) ? 1 : KJ_COUNT(suffixes)); i++) {
            const char *key = kj_format(r->arena, "%s%s", *name, suffixes[i]);
            KJ_NEED(key && KJ_PUSH(r->arena, known, key));
        }
    }
    kj_sightings others = {0};
    KJ_EACH (seen, r->sightings) {
        bool is_array = kj_find_name(f.operands, seen->array) >= 0 && !kj_words_find(r->keys, seen->array);
        kj_sightings *list = is_array ? &r->operand_sightings : &others;
        KJ_NEED(KJ_PUSH(r->arena, list, *seen));
    }
    r->sightings = others;
    return KJIT_OK;
}

/* ---- An array's shape and dtype ---- */

static bool same_dims(const kj_shape *a, const kj_shape *b)
{
    return memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

static kjit_status default_shape(const fusion *f, const char *name, kj_shape *out)
{
    kj_value prefixes = kj_list(NULL, 0);
    if (f->decl->values)
        KJ_TRY_AT(f->decl->place, kj_eval_list(f->r->arena, f->decl->values, f->r->problem->scope, &prefixes));
    *out = f->result.shape;
    for (size_t i = 0; i < prefixes.list.count; i++)
        if (prefixes.list.items[i].kind == KJ_STRING && kj_starts_with(name, prefixes.list.items[i].string))
            for (size_t dim = 0; dim + 1 < out->rank; dim++)
                out->dims[dim] = 1;
    return KJIT_OK;
}

/* Dims with commas between, each an expression of the sizes. */
static kjit_status parse_shape(const fusion *f, const char *word, kj_shape *out)
{
    kj_arena *arena = f->r->arena;
    const kj_expr *list;
    KJ_NEED(word = kj_format(arena, "[%s]", word));
    KJ_TRY(kj_expr_parse(arena, word, &list));
    if (list->kind != KJ_EXPR_LIST || list->arg_count > KJ_MAX_RANK)
        return KJ_BAD_INPUT("expected at most %d dimensions, with commas between", KJ_MAX_RANK);
    for (out->rank = 0; out->rank < list->arg_count; out->rank++)
        KJ_TRY(kj_eval_most(arena, list->args[out->rank], f->r->problem->scope, "a dimension", &out->dims[out->rank]));
    return KJIT_OK;
}

/* Gives `given` the rank of the result, by putting dims of 1 in front. `origin` says where it comes from. */
static kjit_status broadcast(const fusion *f, kj_shape given, const char *origin, kj_shape *out)
{
    const kj_shape *full = &f->result.shape;
    bool fits = given.rank <= full->rank;
    *out = (kj_shape){.rank = full->rank};
    for (size_t i = 0; fits && i < full->rank; i++) {
        out->dims[i] = i + given.rank < full->rank ? 1 : given.dims[i + given.rank - full->rank];
        fits = out->dims[i] == 1 || out->dims[i] == full->dims[i];
    }
    if (fits)
        return KJIT_OK;

    kj_shape shown = {0};
    for (size_t i = 0; i < full->rank; i++)
        if (i >= f->decl->optional_dims || full->dims[i] != 1 || i + given.rank >= full->rank)
            shown.dims[shown.rank++] = full->dims[i];
    kj_text message = {.arena = f->r->arena};
    kj_text_add_shape(&message, &given);
    kj_text_add(&message, ", which does not broadcast to ");
    kj_text_add_shape(&message, &shown);
    KJ_NEED(kj_text_string(&message));
    return KJ_BAD_INPUT("'%s' has shape %s", origin, message.data);
}

static kjit_status spell_shape(const fusion *f, const char *key, const kj_shape *shape)
{
    kj_text word = {.arena = f->r->arena};
    for (size_t i = 0; i < shape->rank; i++) {
        kj_text_add(&word, "%s", word.length ? "," : "");
        if (shape->dims[i] != 1)
            kj_text_add_expr(&word, f->decl->dims.items[i]);
        else if (word.length || i + 1 == shape->rank)
            kj_text_add(&word, "1");
    }
    KJ_NEED(kj_text_string(&word));
    kj_text_add_word(&f->r->canonical, key, word.data);
    return KJIT_OK;
}

static kjit_status settle_shape(const fusion *f, const kj_sighting *seen, kj_array *array)
{
    const char *key, *word;
    kj_shape usual, given;
    KJ_NEED(key = kj_format(f->r->arena, "%s_shape", array->name));
    KJ_TRY(default_shape(f, array->name, &usual));
    array->shape = usual;
    if (seen)
        KJ_TRY(broadcast(f, seen->shape, seen->file, &array->shape));
    if ((word = kj_words_find(f->r->keys, key))) {
        kj_shape of_file = array->shape;
        if (parse_shape(f, word, &given) != KJIT_OK)
            return KJ_BAD_INPUT("%s=%.100s: %s", key, word, kjit_error());
        KJ_TRY(broadcast(f, given, key, &array->shape));
        if (seen && !same_dims(&of_file, &array->shape)) {
            kj_text both = {.arena = f->r->arena};
            kj_text_add_shape(&both, &seen->shape);
            kj_text_add(&both, ", but %s=%s is ", key, word);
            kj_text_add_shape(&both, &given);
            KJ_NEED(kj_text_string(&both));
            return KJ_BAD_INPUT("'%s' has shape %s", seen->file, both.data);
        }
    }
    return same_dims(&usual, &array->shape) ? KJIT_OK : spell_shape(f, key, &array->shape);
}

static kjit_status settle_dtype(const fusion *f, const kj_sighting *seen, kj_array *array)
{
    const char *key, *word;
    KJ_NEED(key = kj_format(f->r->arena, "%s_dtype", array->name));
    array->dtype = seen ? seen->dtype : f->result.dtype;
    if ((word = kj_words_find(f->r->keys, key)) && !kj_dtype_find(word, &array->dtype))
        return KJ_UNKNOWN(key, word, kj_dtype_names());
    if (seen && !kj_sighting_holds(seen, array->dtype))
        return KJ_BAD_INPUT("'%s' holds %s, but %s=%s", seen->file, kj_dtype_name(seen->dtype), key, word);
    if (array->dtype != f->result.dtype)
        kj_text_add_word(&f->r->canonical, key, kj_dtype_name(array->dtype));
    return KJIT_OK;
}

/* ---- Adding them to the problem ---- */

/* Makes `name` a slot of the expression, and starts the list that describes it to the template. The prefix keeps a
 * spec's names clear of the source's, and of C's. */
static kjit_status add_slot(fusion *f, const char *name, kj_dtype dtype, kj_value **description)
{
    kj_arena *arena = f->r->arena;
    kj_c_variable variable = {kj_same(name, f->decl->parameter) ? name : kj_format(arena, "arg_%s", name), dtype};
    KJ_TRY(kj_scope_slot(arena, &f->scope, name, f->slots.count));
    KJ_NEED(variable.name && KJ_PUSH(arena, &f->slots, variable));
    KJ_NEED(*description = KJ_NEW(arena, kj_value, 2 + KJ_MAX_RANK));
    (*description)[0] = kj_string(variable.name);
    (*description)[1] = kj_string(kj_dtype_name(dtype));
    return KJIT_OK;
}

/* Describes an array's strides to the template, as numbers or as code, and gives its size in a run. */
static kjit_status describe_layout(const fusion *f, const kj_array *array, kj_value *strides, const kj_expr **bytes)
{
    kj_arena *arena = f->r->arena;
    const kj_scope *scope = f->r->problem->scope;
    kj_text product = {.arena = arena};
    const kj_expr *stride;
    kj_text_add(&product, "1");
    for (size_t i = array->shape.rank; i-- > 0;) {
        strides[i] = kj_int(0);
        if (array->shape.dims[i] == 1)
            continue;
        KJ_NEED(kj_text_string(&product));
        KJ_TRY(kj_expr_parse(arena, product.data, &stride));
        KJ_TRY(kj_splice_value(arena, stride, scope, &strides[i]));
        kj_text_add(&product, " * (");
        kj_text_add_expr(&product, f->decl->dims.items[i]);
        kj_text_add(&product, ")");
    }
    kj_text_add(&product, " * %zu", kj_dtype_bytes(array->dtype));
    KJ_NEED(kj_text_string(&product));
    KJ_TRY(kj_expr_parse(arena, array->bytes ? product.data : "0", bytes));
    return kj_expr_bind(arena, *bytes, scope, bytes);
}

static kjit_status add_array(fusion *f, const char *name)
{
    kj_resolver *r = f->r;
    kj_argument argument = {.array = {.name = name, .role = KJ_IN}, .fused_by = f->decl->name};
    kj_array *array = &argument.array;
    const kj_sighting *sighting = NULL;
    KJ_EACH (seen, r->operand_sightings)
        sighting = kj_same(seen->array, name) ? seen : sighting;
    KJ_TRY(settle_shape(f, sighting, array));
    KJ_TRY(settle_dtype(f, sighting, array));
    kj_shape_dense_strides(&array->shape, array->strides);
    array->bytes = (size_t)kj_shape_count(&array->shape) * kj_dtype_bytes(array->dtype);
    KJ_NEED(argument.is_read = kj_expr_constant(r->arena, kj_int(1)));

    kj_value *description;
    KJ_TRY(add_slot(f, name, array->dtype, &description));
    KJ_TRY(describe_layout(f, array, description + 2, &argument.bytes));
    KJ_NEED(KJ_PUSH(r->arena, &r->problem->arguments, argument));
    KJ_NEED(KJ_PUSH(r->arena, &f->arrays, kj_list(description, 2 + array->shape.rank)));
    return KJIT_OK;
}

/* Its value is spelt in the problem, since nothing else would say that it is a scalar. */
static kjit_status add_scalar(fusion *f, const char *name, const char *word)
{
    kj_resolver *r = f->r;
    kj_scalar scalar = {.name = name, .dtype = f->slots.items[0].dtype, .fused_by = f->decl->name};
    if (!kj_dtype_is_float(scalar.dtype) && kj_value_from_word(word).kind != KJ_INT)
        scalar.dtype = KJ_F32;
    KJ_TRY(kj_scalar_from_word(word, &scalar));
    scalar.other = scalar.value;
    KJ_NEED(KJ_PUSH(r->arena, &r->problem->scalars, scalar));
    kj_text_add(&r->canonical, " %s=", name);
    kj_text_add_value(&r->canonical, scalar.value);

    kj_value *description;
    KJ_TRY(add_slot(f, name, scalar.dtype, &description));
    KJ_NEED(KJ_PUSH(r->arena, &f->scalars, kj_list(description, 2)));
    return KJIT_OK;
}

static kjit_status add_operands(fusion *f)
{
    if (f->operands.count > KJ_MAX_OPERANDS)
        return in_expression(f, KJ_BAD_INPUT("it may have at most %d operands", KJ_MAX_OPERANDS));
    KJ_EACH (name, f->operands) {
        const char *word = kj_words_find(f->r->keys, *name);
        KJ_TRY(word ? add_scalar(f, *name, word) : add_array(f, *name));
    }
    return KJIT_OK;
}

static kjit_status define(const fusion *f, const char *suffix, kj_value value)
{
    const char *name;
    KJ_NEED(name = kj_format(f->r->arena, "%s%s", f->decl->name, suffix));
    return kj_scope_constant(f->r->arena, &f->r->problem->scope, name, value);
}

kjit_status kj_resolve_fused(kj_resolver *r, const kj_decl *decl)
{
    fusion f;
    kj_dtype given;
    kj_value *unused;
    KJ_TRY(start(r, decl, &f));
    f.scope = r->problem->scope;
    KJ_TRY_AT(decl->place, kj_eval_array(r->arena, decl, f.scope, &f.result));
    KJ_TRY_AT(decl->place, kj_eval_dtype(r->arena, decl->other, f.scope, &given));
    KJ_TRY(add_slot(&f, decl->parameter, given, &unused));

    kj_text spelling = {.arena = r->arena};
    kj_text_add_expr(&spelling, f.expr);
    KJ_NEED(kj_text_string(&spelling));
    bool is_plain = kj_same(spelling.data, decl->parameter);
    if (!is_plain)
        kj_text_add_word(&r->canonical, decl->name, spelling.data);
    KJ_TRY(add_operands(&f));

    const char *code = "";
    const kj_expr *bound;
    KJ_TRY(in_expression(&f, kj_expr_bind(r->arena, f.expr, f.scope, &bound)));
    if (!is_plain)
        KJ_TRY(
            in_expression(&f, kj_expr_to_c(r->arena, bound, f.slots.items, kj_dtype_is_float(f.result.dtype), &code)));
    KJ_TRY(define(&f, "", kj_string(code)));
    KJ_TRY(define(&f, "_arrays", kj_list(f.arrays.items, f.arrays.count)));
    return define(&f, "_scalars", kj_list(f.scalars.items, f.scalars.count));
}
