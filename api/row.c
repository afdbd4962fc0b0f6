/* The rows of a plan's table: making one from a config or from the store, and binding what it needs. */
#include "api/core.h"

kj_chooser kj_core_chooser(const kj_core *core, kj_arena *arena, const kj_problem *part)
{
    return (kj_chooser){arena, core->ctx->store, core->ctx->facts, part, .request = &core->request};
}

/* ---- Binding ---- */

void kj_row_scalars(const kj_core *core, const kj_row *row, kj_value *out)
{
    for (size_t i = 0; i < core->problem->scalars.count; i++)
        out[i] = core->problem->scalars.items[i].value;
    for (size_t i = 0; i < core->range_count; i++)
        out[core->ranges[i]] = kj_int(row->bounds[i].most);
}

void kj_row_bind(const kj_core *core, const kj_row *row, const kj_value *scalars, kj_ptr workspace, kj_bindings *out)
{
    const kj_recipe *recipe = &row->module->recipe;
    size_t argument_count = core->problem->arguments.count;
    for (size_t i = 0; i < recipe->variables.count; i++)
        out->variables[i] = scalars[row->slots[i]];
    for (size_t i = 0; i < argument_count; i++)
        if (core->problem->arguments.items[i].is_constant)
            out->buffers[i] = core->constants[i];
    for (size_t i = argument_count; i < recipe->buffers.count; i++)
        out->buffers[i] = kj_ptr_add(workspace, row->offsets_bytes[i]);
    kj_prepared_bind(&row->prepared, recipe, argument_count, out);
}

/* ---- Making ---- */

static ptrdiff_t find_scalar(const kj_problem *problem, const char *name)
{
    KJ_EACH (scalar, problem->scalars)
        if (kj_same(scalar->name, name))
            return scalar - problem->scalars.items;
    return -1;
}

static kjit_status place(const kj_core *core, kj_row *row)
{
    const kj_recipe *recipe = &row->module->recipe;
    for (size_t i = 0; i < core->range_count; i++) {
        const char *name = core->problem->scalars.items[core->ranges[i]].name;
        KJ_NEED(kj_problem_size_bounds(row->problem, name, &row->bounds[i].least, &row->bounds[i].most));
    }
    for (size_t i = 0; i < recipe->variables.count; i++)
        row->slots[i] = (uint8_t)find_scalar(core->problem, recipe->variables.items[i].name);
    row->workspace_bytes = kj_recipe_lay_out(recipe, KJ_WORKSPACE, row->offsets_bytes);
    return KJIT_OK;
}

static kjit_status prepare(const kj_core *core, kj_row *row)
{
    kj_bindings constants;
    memcpy(constants.buffers, core->constants, sizeof constants.buffers);
    return kj_prepared_open(row->module->program, &constants, &row->prepared);
}

static kjit_status open_row(kj_core *core, const kj_problem *part, const kj_stored_recipe *recipe, bool may_compile,
                            kj_row **out)
{
    kj_store_key key = kj_problem_key(part, core->ctx->facts, &core->request);
    kj_row *row;
    const char *origin;
    *out = NULL;
    KJ_NEED(origin = kj_copy_text(&core->arena, recipe->origin));
    KJ_NEED(row = KJ_NEW(&core->arena, kj_row, 1));
    kj_log("plan: %s: %s: %s", part->text, recipe->origin, recipe->config);
    KJ_TRY(kj_module_get(core->ctx, &key, recipe, may_compile, &row->module));
    if (!row->module) {
        kj_log("plan: %s: that has no binary, and is not to be compiled", part->text);
        return KJIT_OK;
    }

    row->problem = part;
    row->origin = origin;
    row->older = core->newest_row;
    *out = core->newest_row = row;
    KJ_TRY(place(core, row));
    return prepare(core, row);
}

kjit_status kj_row_of_choice(kj_core *core, const kj_problem *part, const kj_choice *choice, bool may_compile,
                             kj_row **out)
{
    KJ_SCRATCH(scratch);
    kj_choice built = *choice;
    kj_stored_recipe recipe;
    if (core->ctx->is_debug)
        KJ_TRY(kj_recipe_for_debugging(core->ctx, &scratch, &built.recipe));
    KJ_TRY(kj_choice_to_store(&scratch, &built, core->ctx->facts, &recipe));
    return open_row(core, part, &recipe, may_compile, out);
}

/* ---- From the store, whatever the stamps ---- */

/* A recipe from another version of the template may take other arguments. */
static bool takes_arguments_of(const kj_recipe *recipe, const kj_problem *problem)
{
    KJ_EACH (variable, recipe->variables) {
        ptrdiff_t at = find_scalar(problem, variable->name);
        if (at < 0 || problem->scalars.items[at].dtype != variable->dtype)
            return false;
    }
    size_t count = 0;
    KJ_EACH (buffer, recipe->buffers) {
        if (!kj_is_argument(buffer->role))
            continue;
        if (count == problem->arguments.count)
            return false;
        const kj_array *array = &problem->arguments.items[count++].array;
        if (!kj_same(buffer->name, array->name) || buffer->dtype != array->dtype || buffer->bytes != array->bytes)
            return false;
    }
    return count == problem->arguments.count && recipe->variables.count == problem->scalars.count;
}

/* A GPU's driver and the cpu backend refuse a binary that they can't run, but an OpenCL CPU would run it until it met
 * an instruction that it lacks. */
static kjit_status check_serves(const kj_core *core, const kj_problem *part, const kj_stored_recipe *stored)
{
    KJ_SCRATCH(scratch);
    const kj_facts *facts = core->ctx->facts;
    kj_recipe recipe;
    KJ_TRY(kj_recipe_read(&scratch, &(kj_reader){.rest = stored->wire}, &recipe));
    if (facts->is_cpu && facts->language != KJ_C && !kj_same(stored->target, facts->target))
        return KJ_BAD_INPUT("it is for %s", stored->target);
    if (!takes_arguments_of(&recipe, part))
        return KJ_BAD_INPUT("it takes other arguments");
    if (kj_recipe_lay_out(&recipe, KJ_WORKSPACE, (size_t[KJ_MAX_BUFFERS]){0}) > core->request.room_bytes)
        return KJ_BAD_INPUT("it needs too much workspace");
    return KJIT_OK;
}

kjit_status kj_row_from_store(kj_core *core, const kj_problem *part, kj_row **out)
{
    KJ_SCRATCH(scratch);
    kj_store_key key = kj_problem_key(part, core->ctx->facts, &core->request);
    kj_stored_recipes recipes;
    *out = NULL;
    kj_background_settle(core->ctx); /* a binary that was just compiled may be on its way to the store */
    KJ_TRY(kj_store_recipes(core->ctx->store, &key, &scratch, &recipes));
    for (size_t i = 0; i < recipes.count && !*out; i++) {
        kjit_status status = check_serves(core, part, &recipes.items[i]);
        if (status == KJIT_ERROR_INPUT)
            kj_log("plan: %s: passing over %s: %s", part->text, recipes.items[i].config, kjit_error());
        else
            KJ_TRY(status == KJIT_OK ? open_row(core, part, &recipes.items[i], false, out) : status);
    }
    return KJIT_OK;
}
