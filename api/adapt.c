/* Finding the keys with which a problem takes an array as it lies. A signature tells which they are: the sizes that an
 * array's `strides` name, and the option that it is `transposed_by`. Each guess is resolved, and kept only if it works.
 */
#include "api/lineup.h"
#include "base/expr/tree.h"

#include <inttypes.h>

typedef struct guess {
    kj_lineup *lineup;
    kj_words stated, changes;
    kj_entrant entrant;
} guess;

static kjit_status change(guess *self, const char *key, const char *value)
{
    KJ_NEED(key && value);
    if (!kj_words_find(self->stated, key) && !kj_words_find(self->changes, key))
        KJ_NEED(KJ_PUSH(self->lineup->fit.arena, &self->changes, (kj_word){key, value}));
    return KJIT_OK;
}

static kjit_status transpose(guess *self, const kj_expr *option)
{
    kj_arena *arena = self->lineup->fit.arena;
    kj_view *view = &self->entrant.view, before = *view;
    size_t last = view->shape.rank - 1;
    for (size_t i = 0; i < 2; i++) {
        view->shape.dims[last - i] = before.shape.dims[last - 1 + i];
        view->strides[last - i] = before.strides[last - 1 + i];
    }
    kj_value was;
    KJ_TRY(kj_expr_value(arena, option, self->lineup->actual->scope, &was));
    KJ_NEED(KJ_PUSH(arena, &self->changes, (kj_word){option->name, kj_value_truth(was) ? "0" : "1"}));
    return KJIT_OK;
}

static const char *list_of(kj_arena *arena, const kj_view *view)
{
    kj_text list = {.arena = arena};
    for (size_t i = 0; i < view->shape.rank; i++)
        kj_text_add(&list, "%s%" PRId64, i ? "," : "", view->strides[i]);
    return kj_text_string(&list);
}

/* An array with no declaration is an operand of a fused expression. */
static kjit_status name_strides(guess *self, const kj_decl *decl, const kj_array *array)
{
    kj_arena *arena = self->lineup->fit.arena;
    kj_view view = kj_view_for(array, &self->entrant.view);
    if (!decl)
        return change(self, kj_format(arena, "%s_strides", array->name), list_of(arena, &view));
    for (size_t i = 0; i < decl->strides.count; i++) {
        const kj_expr *stride = decl->strides.items[i];
        if (stride->kind != KJ_EXPR_NAME)
            continue;
        if (decl->spreads_strides)
            return change(self, stride->name, list_of(arena, &view));
        if (view.shape.dims[i] > 1 || (i < decl->optional_dims && array->shape.dims[i] > 1))
            KJ_TRY(change(self, stride->name, kj_format(arena, "%" PRId64, view.strides[i])));
    }
    return KJIT_OK;
}

static kjit_status name_alignment(guess *self)
{
    uintptr_t address = (uintptr_t)self->entrant.view.data, bytes = address & -address;
    const kj_problem *actual = self->lineup->actual;
    if (!address || bytes >= actual->align_bytes || actual->arguments.items[self->entrant.argument].is_constant)
        return KJIT_OK;
    return change(self, "align", kj_format(self->lineup->fit.arena, "%zu", (size_t)bytes));
}

static bool keeps_shape(const kj_array *array, const kj_array *before, bool is_transposed)
{
    size_t rank = array->shape.rank;
    for (size_t i = 0; i < rank; i++)
        if (array->shape.dims[i] != before->shape.dims[is_transposed && i + 2 >= rank ? 2 * rank - 3 - i : i])
            return false;
    return true;
}

/* Keeps the changes if they put the entrant in place, and spoil nothing. */
static kjit_status try_out(guess *self, bool is_transposed, kj_entrant *entrant, bool *is_kept)
{
    kj_lineup *lineup = self->lineup;
    const kj_problem *planned, *actual, *before = lineup->actual;
    kjit_status status = kj_problem_with(lineup->fit.arena, lineup->fit.planned, self->changes, &planned);
    if (status == KJIT_OK)
        status = kj_problem_with(lineup->fit.arena, planned, lineup->values, &actual);
    if (status != KJIT_OK)
        return status == KJIT_ERROR_INPUT ? KJIT_OK : status;

    *is_kept = kj_entrant_is_in_place(actual, &self->entrant);
    for (size_t i = 0; i < actual->arguments.count; i++)
        *is_kept &= keeps_shape(&actual->arguments.items[i].array, &before->arguments.items[i].array,
                                is_transposed && i == entrant->argument);
    KJ_EACH (other, lineup->entrants)
        *is_kept &= other == entrant || other->is_expected || kj_entrant_is_in_place(actual, other) ||
                    !kj_entrant_is_in_place(before, other);
    if (*is_kept) {
        lineup->fit.planned = planned;
        lineup->actual = actual;
        *entrant = self->entrant;
    }
    return KJIT_OK;
}

/* The plainest guess comes first: no strides, since one that is left to its default follows a range. */
static kjit_status adapt_to(kj_lineup *lineup, kj_words stated, kj_entrant *entrant)
{
    enum { STRIDED = 1, TRANSPOSED = 2 };
    static const int ways[] = {0, TRANSPOSED, STRIDED, STRIDED | TRANSPOSED};
    const kj_decl *decl = kj_op_find_decl(lineup->actual->op, KJ_DECL_ARRAY, entrant->name);
    bool is_done = entrant->is_expected || kj_entrant_is_in_place(lineup->actual, entrant);
    for (size_t i = 0; i < KJ_COUNT(ways) && !is_done; i++) {
        guess self = {lineup, stated, .entrant = *entrant};
        if (ways[i] & TRANSPOSED && !(decl && decl->transposed_by && entrant->view.shape.rank >= 2))
            continue;
        if (ways[i] & TRANSPOSED)
            KJ_TRY(transpose(&self, decl->transposed_by));
        if (ways[i] & STRIDED)
            KJ_TRY(name_strides(&self, decl, &lineup->actual->arguments.items[entrant->argument].array));
        KJ_TRY(name_alignment(&self));
        if (self.changes.count)
            KJ_TRY(try_out(&self, ways[i] & TRANSPOSED, entrant, &is_done));
    }
    return KJIT_OK;
}

kjit_status kj_lineup_adapt(kj_lineup *lineup, kj_words stated)
{
    KJ_EACH (entrant, lineup->entrants)
        KJ_TRY(adapt_to(lineup, stated, entrant));
    return KJIT_OK;
}
