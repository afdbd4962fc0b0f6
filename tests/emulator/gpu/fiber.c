/* swapcontext would make a system call at every switch, so only a fiber's start goes through a ucontext. */
#include "tests/emulator/gpu/fiber.h"

#include "tests/emulator/gpu/gpu.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static char *new_stack(void)
{
    size_t guard_bytes = (size_t)getpagesize();
    char *guard = mmap(NULL, guard_bytes + EMU_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    EMU_NEED(guard != MAP_FAILED && mprotect(guard, guard_bytes, PROT_NONE) == 0);
    return guard + guard_bytes;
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
