/* Coroutines with stacks of their own. A zeroed fiber can stand for the host's thread. */
#pragma once

typedef struct emu_fiber {
    void *registers[5];
    char *stack;
} emu_fiber;

/* Suspends `from`, and starts `body`, which must never return, on a new stack that `fiber` keeps for good. */
void emu_fiber_start(emu_fiber *from, emu_fiber *fiber, void (*body)(void));

void emu_fiber_switch(emu_fiber *from, emu_fiber *to);
