#include "cli/interrupt.h"

#include "base/clock.h"

#include <signal.h>
#include <stdatomic.h>

/* timeout(1) signals its child and then their whole group. Signals as close together as that count as one. */
enum { ECHO_MS = 100 };

/* Global because a handler can reach nothing else, and atomic because it may run on any of a driver's threads. */
static atomic_int noted_signal;
static atomic_llong noted_at_ms;

static void die_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void note_signal(int number)
{
    long long now_ms = (long long)kj_now_ms(), first_ms = 0;
    if (atomic_compare_exchange_strong(&noted_at_ms, &first_ms, now_ms))
        noted_signal = number;
    else if (now_ms - first_ms > ECHO_MS)
        die_by(number);
}

static void handle_with(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void kj_interrupts_defer(void)
{
    handle_with(note_signal);
}

void kj_interrupts_allow(void)
{
    if (!kj_is_interrupted())
        handle_with(SIG_DFL);
}

bool kj_is_interrupted(void)
{
    return noted_signal != 0;
}

void kj_interrupts_deliver(void)
{
    if (kj_is_interrupted())
        die_by(noted_signal);
}
