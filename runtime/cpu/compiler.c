/* Running the C compiler inside someone else's program, whose signals, locale and descriptors may be in any state. */
#include "runtime/cpu/compiler.h"

#include "base/file.h"
#include "runtime/diagnostic.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT = 3, MAX_OUTPUT_BYTES = 1 << 30 }; /* the descriptor that a stage writes to */

/* One run of the compiler, which reads its standard input. */
typedef struct stage {
    const char *options;

    /* Only linking makes temporary files, and it is brief. In a group of its own, it lives to remove them even if
     * the caller's group is killed, as a worker's is. */
    bool has_own_group;
} stage;

static const stage COMPILE = {"-pipe -w -fPIC -c -x c - -o /proc/self/fd/3", false};

/* Without the start files, no option can bring in one that changes the floating-point mode when it is loaded. */
static const stage LINK = {"-w -shared -nostartfiles /proc/self/fd/0 -o /proc/self/fd/3 "
                           "-Wl,--as-needed,-z,noexecstack -lm",
                           true};

/* ---- Files ---- */

void kj_close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

kjit_status kj_memory_file(kj_blob content, int *out)
{
    KJ_DESCRIPTOR(file);
    file = memfd_create("kjit", MFD_CLOEXEC);
    if (file < 0 || TEMP_FAILURE_RETRY(pwrite(file, content.data, content.bytes, 0)) != (ssize_t)content.bytes ||
        (*out = fcntl(file, F_DUPFD_CLOEXEC, OUTPUT + 1)) < 0)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "cannot make a file in memory: %s", strerror(errno));
    return KJIT_OK;
}

static kjit_status read_back(kj_arena *arena, int file, kj_blob *out)
{
    const char *path;
    KJ_NEED(path = kj_format(arena, "/proc/self/fd/%d", file));
    kjit_status status = kj_file_read(arena, path, MAX_OUTPUT_BYTES, out);
    return status == KJIT_ERROR_INPUT ? KJ_FAIL(KJIT_ERROR_SYSTEM, "cannot read %s", kjit_error()) : status;
}

/* Assemblers and linkers put the table of sections last. */
bool kj_is_whole_elf(kj_blob object)
{
    Elf64_Ehdr header;
    if (object.bytes < sizeof header)
        return false;
    memcpy(&header, object.data, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shoff <= object.bytes &&
           (size_t)header.e_shnum * header.e_shentsize <= object.bytes - header.e_shoff;
}

/* ---- Processes ---- */

/* The host's, but for its locale: errors are parsed in English. */
static kjit_status make_environment(kj_arena *arena, kj_names *out)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (!kj_starts_with(*entry, "LC_ALL="))
            KJ_NEED(KJ_PUSH(arena, out, *entry));
    KJ_NEED(KJ_PUSH(arena, out, "LC_ALL=C") && KJ_PUSH(arena, out, NULL));
    return KJIT_OK;
}

/* What a terminal's keys do is the host's to decide, so the compiler does not hear them. */
static void set_attributes(posix_spawnattr_t *attributes, bool has_own_group)
{
    sigset_t all, keys;
    sigfillset(&all);
    sigemptyset(&keys);
    sigaddset(&keys, SIGINT);
    sigaddset(&keys, SIGQUIT);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setsigmask(attributes, &keys);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                             (has_own_group ? POSIX_SPAWN_SETPGROUP : 0));
}

/* Gives an error number. The child's descriptor `i` is `files[i]`. */
static int spawn(kj_names words, kj_names environment, const int files[OUTPUT + 1], bool has_own_group, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes, has_own_group);

    int error = 0;
    for (int i = 0; !error && i <= OUTPUT; i++)
        error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    if (!error)
        error =
            posix_spawn(pid, words.items[0], &actions, &attributes, (char **)words.items, (char **)environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* `words` are the command so far. */
static kjit_status run_stage(kj_arena *arena, const stage *which, kj_names words, const kj_recipe *recipe,
                             kj_blob given, kj_blob *out)
{
    kj_names environment = {0};
    KJ_TRY(kj_split_at_spaces(arena, which->options, &words));
    KJ_NEED(KJ_PUSH(arena, &words, NULL));
    KJ_TRY(make_environment(arena, &environment));

    KJ_DESCRIPTOR(input);
    KJ_DESCRIPTOR(errors);
    KJ_DESCRIPTOR(output);
    KJ_TRY(kj_memory_file(given, &input));
    KJ_TRY(kj_memory_file((kj_blob){"", 0}, &errors));
    KJ_TRY(kj_memory_file((kj_blob){"", 0}, &output));
    pid_t pid;
    int error = spawn(words, environment, (int[]){input, errors, errors, output}, which->has_own_group, &pid);
    if (error)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "cannot start the C compiler %s: %s", words.items[0], strerror(error));

    /* If the host ignores SIGCHLD, or reaps every child, the wait ends with no status, and the output must tell. */
    int status = 0;
    bool has_status = TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid;
    kj_blob log;
    KJ_TRY(read_back(arena, errors, &log));
    KJ_TRY(read_back(arena, output, out));
    if (kj_is_whole_elf(*out) && (has_status ? status == 0 : !strstr(log.data, "error")))
        return KJIT_OK;
    if (!log.bytes)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "the C compiler %s ended with no output and no message", words.items[0]);
    kj_set_compile_error(recipe, log.data);
    return KJIT_ERROR_COMPILE;
}

static kjit_status add_words(kj_arena *arena, kj_names more, kj_names *words)
{
    KJ_EACH (word, more)
        KJ_NEED(KJ_PUSH(arena, words, *word));
    return KJIT_OK;
}

kjit_status kj_cpu_compile(kj_arena *arena, const kj_cpu_compiler *compiler, const char *options,
                           const kj_recipe *recipe, const char *source, kj_blob *out)
{
    kj_names compile = {0}, link = {0};
    KJ_TRY(add_words(arena, compiler->command, &link));
    KJ_TRY(add_words(arena, compiler->command, &compile));
    KJ_TRY(kj_split_at_spaces(arena, options, &compile));
    KJ_TRY(add_words(arena, recipe->options, &compile));

    kj_blob object;
    KJ_TRY(run_stage(arena, &COMPILE, compile, recipe, (kj_blob){source, strlen(source)}, &object));
    return run_stage(arena, &LINK, link, recipe, object, out);
}
