/* Putting off SIGINT and SIGTERM while there is something to save or tidy up. A second signal kills at once. */
#pragma once

#include <stdbool.h>

void kj_interrupts_defer(void);

/* Lets the first signal kill again, unless it has already come. */
void kj_interrupts_allow(void);

bool kj_is_interrupted(void);

/* Dies by the signal that was put off, if one was, so that a shell's loop stops as the user meant it to. */
void kj_interrupts_deliver(void);
