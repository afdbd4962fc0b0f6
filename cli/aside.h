/* Standard output is for a command's answer, but it is also where a kernel's printf goes. */
#pragma once

/* Until the end of the scope, what is written to standard output goes to standard error. */
#define KJ_ASIDE() __attribute__((cleanup(kj_aside_end), unused)) int kj_real_stdout = kj_aside_begin()

int kj_aside_begin(void);
void kj_aside_end(const int *real_stdout);
