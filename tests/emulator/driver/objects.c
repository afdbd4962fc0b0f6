/* All that has a handle, in one list, so that a stale handle is an error and not a crash. */
#include "tests/emulator/driver/driver.h"

#include <dlfcn.h>

emu_object *emu_objects;

void *emu_create(emu_kind kind, size_t bytes)
{
    kj_arena arena = {0};
    emu_object *object = kj_alloc(&arena, 1, bytes);
    EMU_NEED(object);
    *object = (emu_object){.next = emu_objects, .kind = kind, .context = emu_context, .arena = arena};
    return emu_objects = object;
}

void emu_destroy(emu_object *object)
{
    emu_object **link = &emu_objects;
    while (*link != object) /* what it owns is newer, so comes first */
        if ((*link)->owner == object)
            emu_destroy(*link);
        else
            link = &(*link)->next;
    *link = object->next;

    if (object->library)
        dlclose(object->library);
    kj_arena arena = object->arena;
    kj_arena_free(&arena);
}

bool emu_exists(const void *handle, emu_kind kind)
{
    for (const emu_object *object = emu_objects; object; object = object->next)
        if (object == handle)
            return object->kind == kind;
    return false;
}
