/* For x86-64. swapcontext would be portable, but makes a system call at every switch. */
#include "tests/emulator/gpu/fiber.h"

#include "tests/emulator/gpu/gpu.h"
#include "tests/emulator/gpu/instructions.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SAVED_REGISTERS = 6 };

__asm__(".pushsection .text\n"
        ".globl emu_fiber_switch\n"
        ".hidden emu_fiber_switch\n"
        "emu_fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection");

/* Gives its top. Its lowest page is a guard. */
static void *new_stack(void)
{
    char *room = mmap(NULL, (size_t)2 * EMU_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EMU_NEED(room != MAP_FAILED);
    char *stack = (char *)emu_round_up((uintptr_t)room, EMU_STACK_BYTES);
    size_t guard_bytes = (size_t)getpagesize();
    EMU_NEED(mprotect(stack + guard_bytes, EMU_STACK_BYTES - guard_bytes, PROT_READ | PROT_WRITE) == 0);
    return stack + EMU_STACK_BYTES;
}

/* The first switch returns into `body`, which finds a null return address, where a backtrace ends. */
emu_fiber emu_fiber_create(void (*body)(void))
{
    uintptr_t *top = new_stack();
    top[-2] = (uintptr_t)body;
    return (emu_fiber){top - 2 - SAVED_REGISTERS};
}
