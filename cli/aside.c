#include "cli/aside.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int kj_aside_begin(void)
{
    int real_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (real_stdout >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return real_stdout;
}

void kj_aside_end(const int *real_stdout)
{
    if (*real_stdout < 0)
        return;
    fflush(stdout);
    dup2(*real_stdout, STDOUT_FILENO);
    close(*real_stdout);
}
