#include "tests/cli/user.h"

#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMAND_BYTES = 4096, POLL_US = 10000, NPY_ALIGN_BYTES = 64 };

#define FORMAT_INTO(command, format)                                                                                   \
    char command[COMMAND_BYTES];                                                                                       \
    va_list args;                                                                                                      \
    va_start(args, format);                                                                                            \
    kj_vprint(command, sizeof(command), format, args);                                                                 \
    va_end(args)

/* ---- Commands ---- */

static int create_log(const char **path)
{
    char *name = kj_copy_text(arena, "log-XXXXXX");
    int file = mkostemp(name, O_CLOEXEC);
    ck_assert_int_ge(file, 0);
    *path = name;
    return file;
}

static process spawn(const char *command)
{
    process running = {.command = kj_copy_text(arena, command)};
    const char *script = kj_format(arena, "PATH='" BUILD_DIR "':$PATH; %s", command);
    int out = create_log(&running.out_path), err = create_log(&running.err_path);
    running.pid = fork();
    if (running.pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* a test that fails leaves nothing running */
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(127);
    }
    ck_assert_int_gt(running.pid, 0);
    close(out);
    close(err);
    return running;
}

process start(const char *format, ...)
{
    FORMAT_INTO(command, format);
    return spawn(kj_format(arena, "exec %s", command));
}

bool has_ended(process running)
{
    siginfo_t info = {0};
    ck_assert_int_eq(waitid(P_PID, (id_t)running.pid, &info, WEXITED | WNOHANG | WNOWAIT), 0);
    return info.si_pid != 0;
}

result finish(process running)
{
    int status;
    ck_assert_int_eq(waitpid(running.pid, &status, 0), running.pid);
    kj_blob out = contents(running.out_path), err = contents(running.err_path);
    return (result){running.command, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), out.data, err.data,
                    out.bytes};
}

result shell(const char *format, ...)
{
    FORMAT_INTO(command, format);
    return finish(spawn(command));
}

json_t *ask(const char *format, ...)
{
    FORMAT_INTO(command, format);
    result ended = shell("%s --json", command);
    assert_status(ended, 0);
    return document(ended);
}

void assert_refused(const char *command, const char *cause)
{
    result ended = shell("%s", command);
    assert_status(ended, 2);
    assert_contains(ended.err, cause);
    ck_assert_str_eq(ended.out, "");
}

void pause_briefly(void)
{
    usleep(POLL_US);
}

terminal open_terminal(unsigned short columns)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    ck_assert(master >= 0 && unlockpt(master) == 0);
    ck_assert_int_eq(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = columns}), 0);
    return (terminal){master, kj_copy_text(arena, ptsname(master))};
}

const char *read_terminal(terminal screen, kj_text *drawn)
{
    char chunk[256];
    for (ssize_t got; (got = read(screen.master, chunk, sizeof chunk)) > 0;)
        kj_text_append(drawn, chunk, (size_t)got);
    return kj_text_string(drawn);
}

/* ---- JSON ---- */

static void *take_from_arena(size_t bytes)
{
    return kj_alloc(arena, bytes, 1);
}

static void leave_to_arena(void *memory)
{
    (void)memory;
}

json_t *document(result ended)
{
    json_error_t error;
    json_set_alloc_funcs(take_from_arena, leave_to_arena);
    json_t *parsed = json_loadb(ended.out, ended.out_bytes, 0, &error);
    ck_assert_msg(parsed, "`%s`: %s in: %.1000s", ended.command, error.text, ended.out);
    return parsed;
}

double number(const json_t *object, const char *key)
{
    ck_assert_msg(json_is_number(json_object_get(object, key)), "no number '%s'", key);
    return json_number_value(json_object_get(object, key));
}

const char *string(const json_t *object, const char *key)
{
    ck_assert_msg(json_is_string(json_object_get(object, key)), "no string '%s'", key);
    return json_string_value(json_object_get(object, key));
}

json_t *list(const json_t *object, const char *key)
{
    ck_assert_msg(json_is_array(json_object_get(object, key)), "no array '%s'", key);
    return json_object_get(object, key);
}

json_t *named(const json_t *array, const char *name)
{
    size_t at = 0;
    while (at < json_array_size(array) && !kj_same(string(json_array_get(array, at), "name"), name))
        at++;
    ck_assert_msg(at < json_array_size(array), "nothing is named '%s'", name);
    return json_array_get(array, at);
}

/* ---- Files ---- */

kj_blob contents(const char *path)
{
    kj_blob blob;
    assert_ok(kj_file_read(arena, path, 1 << 28, &blob));
    return blob;
}

void write_npy(const char *path, int version, const char *header, const void *data, size_t bytes)
{
    size_t lead_bytes = version == 1 ? 10 : 12;
    size_t length = (lead_bytes + strlen(header)) / NPY_ALIGN_BYTES * NPY_ALIGN_BYTES + NPY_ALIGN_BYTES - lead_bytes;
    uint8_t lead[] = {0x93, 'N', 'U', 'M', 'P', 'Y', (uint8_t)version, 0, length & 0xff, length >> 8 & 0xff, 0, 0};
    kj_text file = {.arena = arena};
    kj_text_append(&file, lead, lead_bytes);
    kj_text_add(&file, "%-*s\n", (int)length - 1, header);
    kj_text_append(&file, data, bytes);
    write_file(path, file.data, file.length);
}

void write_floats(const char *path, const char *shape, const float *values, size_t count)
{
    const char *header = kj_format(arena, "{'descr': '<f4', 'fortran_order': False, 'shape': %s, }", shape);
    write_npy(path, 1, header, values, count * sizeof *values);
}

void assert_floats(const char *path, const char *shape, const float *values, size_t count)
{
    write_floats("wanted.npy", shape, values, count);
    kj_blob got = contents(path), wanted = contents("wanted.npy");
    ck_assert_msg(got.bytes == wanted.bytes, "%s has %zu bytes, not %zu", path, got.bytes, wanted.bytes);
    ck_assert_mem_eq(got.data, wanted.data, wanted.bytes);
}

void write_saxpy(const char *path)
{
    write_text(path, contents(SOURCE_DIR "/examples/saxpy.cl").data);
}
