/* Usage: kjit-manual FILE
 *
 * Writes the man page, from the tables that --help is made of. */
#include "cli/command.h"

#include <stdio.h>

static const struct {
    const char *name, *doc;
} VARIABLES[] = {
    {"KJIT_DEVICE, KJIT_STORE, KJIT_EFFORT", "Defaults for --device, --store and --effort, and for the library."},
    {"KJIT_SYSTEM_STORE", "Stores that are only read, with colons between."},
    {"KJIT_CACHE_LIMIT", "The most that the binaries in the store may take, as 1G."},
    {"KJIT_THREADS, KJIT_CC, KJIT_CPU_TARGET", "The threads, compiler and instructions of the cpu device."},
    {"KJIT_NVRTC, KJIT_WORKER", "The paths of libnvrtc and of kjit-worker, if they are not found."},
    {"KJIT_LOG", "1 prints each decision on standard error."},
};

/* Writes whole lines of plain text as roff. */
static void write_text(FILE *page, const char *text)
{
    bool starts_line = true;
    for (; *text; starts_line = *text++ == '\n') {
        if (starts_line && (*text == '.' || *text == '\''))
            fputs("\\&", page);
        const char *escape = *text == '\\' ? "\\e" : *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, page);
        else
            fputc(*text, page);
    }
    fputs(starts_line ? "" : "\n", page);
}

static void write_entry(FILE *page, const char *name, const char *value, const char *doc)
{
    char heading[256];
    snprintf(heading, sizeof heading, "%s%s%s", name, *value ? " " : "", value);
    fputs(".TP\n.B\n", page);
    write_text(page, heading);
    write_text(page, doc);
}

static void write_flags(FILE *page, kj_flag_set flags)
{
    for (int flag = 0; flag < KJ_FLAG_COUNT; flag++)
        if (flags >> flag & 1)
            write_entry(page, kj_flags[flag].name, kj_flags[flag].value, kj_flags[flag].doc);
}

static void write_command(FILE *page, const kj_command *command)
{
    fprintf(page, ".SS kjit %s ", command->name);
    write_text(page, *command->usage ? command->usage : "\n");
    fputs(".nf\n", page);
    write_text(page, command->details);
    fputs(".fi\n", page);
    write_flags(page, command->flags);
    fputs(".PP\n.EX\n", page);
    write_text(page, command->examples);
    fputs(".EE\n", page);
}

static void write_page(FILE *page)
{
    fputs(".TH KJIT 1 \"\" \"kjit " KJIT_VERSION "\"\n"
          ".SH NAME\nkjit \\- write, compile and tune a kernel for the exact problem at hand\n"
          ".SH SYNOPSIS\n.B kjit\n.I COMMAND\n.RI [ FLAGS ]\n"
          ".SH DESCRIPTION\n",
          page);
    write_text(page, "kjit generates CUDA, OpenCL or C source for one problem and device, searches for the fastest\n"
                     "config that is correct, and keeps it in a store. Every command takes these flags:\n");
    write_flags(page, KJ_COMMON_FLAGS);
    fputs(".SH COMMANDS\n", page);
    for (size_t i = 0; i < KJ_COMMAND_COUNT; i++)
        write_command(page, kj_commands[i]);
    fputs(".SH ENVIRONMENT\n", page);
    for (size_t i = 0; i < KJ_COUNT(VARIABLES); i++)
        write_entry(page, VARIABLES[i].name, "", VARIABLES[i].doc);
    fputs(".SH EXIT STATUS\n0 if it is done, 1 if it failed, and 2 for bad usage or input.\n"
          ".SH SEE ALSO\nThe manual, which is installed in share/doc/kjit.\n",
          page);
}

int main(int argc, char **argv)
{
    FILE *page = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (page)
        write_page(page);
    if (page && !ferror(page) && fclose(page) == 0)
        return 0;
    perror("kjit-manual");
    return 1;
}
