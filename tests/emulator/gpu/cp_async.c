/* cp.async. A copy may land at any time from its start to its wait, so its destination is poisoned at the one and
 * written at the other. */
#include "tests/emulator/gpu/state.h"

void emu_cp_async(unsigned to, const void *from, unsigned bytes, unsigned source_bytes)
{
    EMU_RULE(source_bytes <= bytes, "cp.async of %u bytes cannot read %u", bytes, source_bytes);
    if (source_bytes)
        emu_check_global(from, source_bytes, bytes);
    else if ((uintptr_t)from % bytes)
        emu_misaligned(from, bytes);
    char *shared = memset(emu_shared(to, bytes, bytes), EMU_POISON, bytes);
    EMU_PUSH(&emu_self->copies, (emu_copy){emu_self->copy_groups, shared, from, bytes, source_bytes});
}

void emu_cp_async_commit(void)
{
    emu_self->copy_groups++;
}

static bool land_if_awaited(const emu_copy *copy, unsigned pending_groups)
{
    if (!emu_is_awaited(copy->group, emu_self->copy_groups, pending_groups))
        return false;
    memset(copy->to, 0, copy->bytes);
    if (copy->source_bytes)
        memcpy(copy->to, copy->from, copy->source_bytes);
    emu_note_store(copy->to, copy->bytes);
    return true;
}

void emu_cp_async_wait(unsigned pending_groups)
{
    EMU_REMOVE_IF(copy, emu_self->copies, land_if_awaited(copy, pending_groups));
}
