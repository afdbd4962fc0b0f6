/* Finding the C compiler, and telling its builds apart without running it. */
#include "runtime/cpu/compiler.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REMEDY "install gcc or clang, or set KJIT_CC; without one, device 'cpu' runs only stored binaries"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Leaves null if there is no such program. Relative folders in PATH are passed over, since the host may be in any. */
static kjit_status find_program(kj_arena *arena, const char *name, const char **out)
{
    *out = NULL;
    if (strchr(name, '/')) {
        if (is_program(name))
            KJ_NEED(*out = kj_copy_text(arena, name));
        return KJIT_OK;
    }
    const char *search = secure_getenv("PATH");
    char *folders;
    KJ_NEED(folders = kj_copy_text(arena, search ? search : "/usr/bin:/bin"));
    for (const char *folder, *path; !*out && (folder = strsep(&folders, ":"));) {
        KJ_NEED(path = kj_format(arena, "%s/%s", folder, name));
        if (*folder == '/' && is_program(path))
            *out = path;
    }
    return KJIT_OK;
}

/* A program's first page holds the sizes of its segments and the linker's build ID, and a script's its text. */
static kj_hash hash_program(kj_hash hash, const char *path)
{
    char page[4096];
    KJ_DESCRIPTOR(file);
    file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes = read(file, page, sizeof page);
    return kj_hash_then(hash, bytes > 0 ? kj_hash_to_hex(kj_hash_bytes(page, (size_t)bytes)).text : path);
}

/* Any word may be a program, as in `ccache gcc`. */
static kjit_status name_build(kj_arena *arena, kj_cpu_compiler *compiler)
{
    kj_hash hash = kj_hash_then((kj_hash){0}, KJ_CPU_OPTIONS);
    KJ_EACH (word, compiler->command) {
        const char *path;
        KJ_TRY(find_program(arena, *word, &path));
        hash = path ? hash_program(hash, path) : kj_hash_then(hash, *word);
    }
    char real[PATH_MAX];
    const char *path = compiler->command.items[0];
    KJ_NEED(compiler->build = kj_format(arena, "%.100s (build %.16s)", basename(realpath(path, real) ? real : path),
                                        kj_hash_to_hex(hash).text));
    return KJIT_OK;
}

kjit_status kj_split_at_spaces(kj_arena *arena, const char *text, kj_names *words)
{
    char *rest;
    KJ_NEED(rest = kj_copy_text(arena, text));
    for (const char *word; (word = strsep(&rest, " \t"));)
        if (*word)
            KJ_NEED(KJ_PUSH(arena, words, word));
    return KJIT_OK;
}

/* `text` is a path, whatever spaces it holds, or else a program and its words. Leaves none if there is no program. */
static kjit_status read_command(kj_arena *arena, const char *text, kj_names *out)
{
    *out = (kj_names){0};
    if (is_program(text))
        KJ_NEED(KJ_PUSH(arena, out, text));
    else
        KJ_TRY(kj_split_at_spaces(arena, text, out));
    if (out->count)
        KJ_TRY(find_program(arena, out->items[0], &out->items[0]));
    if (out->count && !out->items[0])
        out->count = 0;
    return KJIT_OK;
}

kjit_status kj_cpu_find_compiler(kj_arena *arena, kj_cpu_compiler *out)
{
    const char *chosen = secure_getenv("KJIT_CC"), *const choices[] = {chosen, secure_getenv("CC"), "cc", "gcc",
                                                                       "clang"};
    for (size_t i = 0; i < KJ_COUNT(choices); i++) {
        KJ_TRY(read_command(arena, choices[i] ? choices[i] : "", &out->command));
        if (out->command.count)
            return name_build(arena, out);
        if (chosen && *chosen)
            return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "there is no C compiler at KJIT_CC ('%s'): " REMEDY, chosen);
    }
    return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "there is no C compiler on the PATH: " REMEDY);
}
