/* swapcontext would make a system call at every switch, so only a fiber's start goes through a ucontext. */
#include "tests/emulator/gpu/fiber.h"

#include "tests/emulator/gpu/gpu.h"
#include "tests/emulator/gpu/instructions.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

/* Its lowest page is a guard. */
static char *new_stack(void)
{
    char *room = mmap(NULL, (size_t)2 * EMU_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EMU_NEED(room != MAP_FAILED);
    char *stack = (char *)emu_round_up((uintptr_t)room, EMU_STACK_BYTES);
    size_t guard_bytes = (size_t)getpagesize();
    EMU_NEED(mprotect(stack + guard_bytes, EMU_STACK_BYTES - guard_bytes, PROT_READ | PROT_WRITE) == 0);
    return stack;
}

__attribute__((noinline)) static void enter(emu_fiber *fiber, void (*body)(void))
{
    ucontext_t context;
    EMU_NEED(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = EMU_STACK_BYTES};
    context.uc_link = NULL;
    makecontext(&context, body, 0);
    setcontext(&context);
}

void emu_fiber_start(emu_fiber *from, emu_fiber *fiber, void (*body)(void))
{
    fiber->stack = new_stack();
    if (!__builtin_setjmp(from->registers))
        enter(fiber, body);
}

/* The two built-ins may not share a function. */
__attribute__((noinline)) static void jump(emu_fiber *to)
{
    __builtin_longjmp(to->registers, 1);
}

void emu_fiber_switch(emu_fiber *from, emu_fiber *to)
{
    if (!__builtin_setjmp(from->registers))
        jump(to);
}
