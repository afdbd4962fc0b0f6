/* Coroutines with stacks of their own. A zeroed fiber can stand for the host's thread. */
#pragma once

typedef struct emu_fiber {
    void *stack_pointer; /* while it is suspended */
} emu_fiber;

/* A fiber that will run `body`, which must never return. Its stack is never freed. */
emu_fiber emu_fiber_create(void (*body)(void));

void emu_fiber_switch(emu_fiber *from, emu_fiber *to);
