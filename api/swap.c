/* Putting a new winner into a live plan. */
#include "api/core.h"
#include "tuner/fill.h"

/* Arrays that stand in for a caller's. The last is the workspace. */
typedef struct stand_ins {
    kj_device *device;
    kj_ptr memory[KJ_MAX_BUFFERS + 1];
} stand_ins;

static void free_stand_ins(stand_ins *all)
{
    for (size_t i = 0; i < KJ_COUNT(all->memory); i++)
        kj_device_release(all->device, all->memory[i]);
}

/* With the values on which the config was verified: a kernel may not survive others, such as zeros. */
static kjit_status make_stand_in(const kj_core *core, const kj_argument *argument, kj_ptr *out)
{
    KJ_SCRATCH(scratch);
    const kj_array *array = &argument->array;
    void *values;
    KJ_NEED(values = kj_alloc(&scratch, array->bytes, 1));
    KJ_TRY(kj_fill_array(array, argument->fill, core->request.seed, values));
    KJ_TRY(kj_device_alloc(core->ctx->device, array->bytes, out));
    return kj_device_write(core->ctx->device, *out, values, array->bytes);
}

/* Drivers leave some of their work to a kernel's first launch, which should not be the caller's. */
static kjit_status warm(const kj_core *core, const kj_row *row)
{
    __attribute__((cleanup(free_stand_ins))) stand_ins all = {.device = core->ctx->device};
    kj_bindings bindings = {0};
    for (size_t i = 0; i < row->problem->arguments.count; i++) {
        const kj_argument *argument = &row->problem->arguments.items[i];
        if (!argument->is_constant)
            KJ_TRY(make_stand_in(core, argument, &all.memory[i]));
        bindings.buffers[i] = all.memory[i];
    }
    kj_ptr *workspace = &all.memory[KJ_MAX_BUFFERS];
    KJ_TRY(kj_device_alloc(core->ctx->device, row->workspace_bytes, workspace));

    kj_value scalars[KJ_MAX_VARIABLES];
    kj_row_scalars(core, row, scalars);
    kj_row_bind(core, row, scalars, *workspace, &bindings);
    KJ_TRY(kj_program_run(row->module->program, &bindings, NULL));
    if (kj_module_note_run(row->module))
        kj_modules_keep(core->ctx);
    return kj_device_wait(core->ctx->device, NULL);
}

static kjit_status publish(kj_core *core, kj_row *row)
{
    const kj_table *old = core->table;
    kj_table *table;
    KJ_NEED(table = KJ_NEW(&core->arena, kj_table, 1));
    table->generation = old->generation + 1;
    table->rows[table->count++] = row;
    for (size_t i = 0; i < old->count; i++)
        if (old->rows[i]->problem != row->problem)
            table->rows[table->count++] = old->rows[i];
    core->table = table;
    kj_log("background: %s: swapped in as generation %lld", row->problem->text, (long long)table->generation);
    return KJIT_OK;
}

kjit_status kj_core_swap(kj_core *core, const kj_problem *bucket, const char *winner)
{
    const kj_table *table = core->table;
    for (kj_row *const *row = table->rows; row < table->rows + table->count; row++) {
        if ((*row)->problem == bucket && kj_same((*row)->module->stored.config, winner)) {
            kj_log("background: %s: the plan already runs the winner", bucket->text);
            (*row)->origin = "winner";
            return KJIT_OK;
        }
    }

    KJ_SCRATCH(scratch);
    kj_chooser chooser = kj_core_chooser(core, &scratch, bucket);
    kj_choice choice;
    kj_row *row;
    KJ_TRY(kj_choose_named(&chooser, winner, "winner", &choice));
    if (!choice.config)
        return KJIT_OK;
    KJ_TRY(kj_row_of_choice(core, bucket, &choice, true, &row));
    KJ_TRY(warm(core, row));
    return publish(core, row);
}
