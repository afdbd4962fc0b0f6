/* A record of the calls that bear on timing, for tests to read. Each is a line:
 *   hold, call           a host function is queued, and is called
 *   event                an event is recorded
 *   launch NAME ADDRESS  with the kernel's first argument in hexadecimal, if that has a pointer's size
 *   read BYTES           a copy to the host
 *   load main|other      a module is loaded, and by which thread */
#include "tests/emulator/driver/driver.h"

#include <stdarg.h>
#include <stdio.h>

void emu_trace(const char *format, ...)
{
    const char *path = getenv("KJIT_EMULATED_TRACE");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
}
