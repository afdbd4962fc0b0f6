#include "cli/output.h"

#include "cli/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static kjit_status cannot_write(const kj_output *output, kjit_status status)
{
    return KJ_FAIL(status, "%s: cannot write: %s", output->path, strerror(errno));
}

/* The path of `name` in the folder that holds `path`. */
static const char *beside(kj_arena *arena, const char *path, const char *name)
{
    return kj_format(arena, "%.*s%s", (int)(basename(path) - path), path, name);
}

static kjit_status create_temporary(kj_arena *arena, kj_output *output, kjit_status failure, int *out)
{
    char *path;
    KJ_NEED(path = (char *)beside(arena, output->target, ".kjit-XXXXXX"));
    if ((*out = mkostemp(path, O_CLOEXEC)) < 0)
        return cannot_write(output, failure);
    output->temporary = path;
    return KJIT_OK;
}

static void remove_temporary(kj_output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    output->temporary = NULL;
}

/* ---- Before the work ---- */

/* As realpath, but the file itself need not exist, even behind a link. */
static kjit_status find_target(kj_arena *arena, kj_output *output)
{
    const char *path = output->path, *folder;
    char buffer[PATH_MAX];
    ssize_t length;
    for (int links = 0; links < MAX_LINKS && (length = readlink(path, buffer, sizeof buffer - 1)) > 0; links++) {
        buffer[length] = 0;
        KJ_NEED(path = beside(arena, *buffer == '/' ? "" : path, buffer));
    }
    KJ_NEED(folder = beside(arena, path, "."));
    if (!realpath(folder, buffer))
        return cannot_write(output, KJIT_ERROR_INPUT);
    KJ_NEED(output->target = kj_format(arena, "%s/%s", buffer, basename(path)));
    return KJIT_OK;
}

static mode_t mode_of_new_files(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* A terminal or /dev/null can be shared with the command's own answer; a file or a pipe can't. */
static bool is_stdout(const struct stat *file)
{
    struct stat out;
    return !S_ISCHR(file->st_mode) && fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == file->st_dev &&
           out.st_ino == file->st_ino;
}

static kjit_status examine(kj_arena *arena, kj_output *output)
{
    struct stat file;
    if (stat(output->path, &file) == 0) {
        if ((output->is_stdout = is_stdout(&file)))
            return KJIT_OK;
        if (S_ISDIR(file.st_mode))
            return KJ_BAD_INPUT("%s: cannot write: it is a directory", output->path);
        if (access(output->path, W_OK) != 0)
            return cannot_write(output, KJIT_ERROR_INPUT);
        if (!S_ISREG(file.st_mode) || !file.st_nlink) /* /dev/fd/N may be a file that has no name to replace */
            return KJIT_OK;
        output->mode = file.st_mode & ACCESSPERMS;
    } else if (errno == ENOENT) {
        output->mode = mode_of_new_files();
    } else {
        return cannot_write(output, KJIT_ERROR_INPUT);
    }

    int probe;
    KJ_TRY(find_target(arena, output));
    KJ_TRY(create_temporary(arena, output, KJIT_ERROR_INPUT, &probe));
    close(probe);
    remove_temporary(output);
    return KJIT_OK;
}

kjit_status kj_outputs_add(kj_arena *arena, kj_outputs *outputs, const char *path)
{
    kj_output output = {.path = path};
    KJ_TRY(examine(arena, &output));
    KJ_EACH (other, *outputs) {
        if (other->target && output.target && kj_same(other->target, output.target))
            return KJ_BAD_INPUT("%s: two outputs can't go to the same file", path);
    }
    KJ_NEED(KJ_PUSH(arena, outputs, output));
    return KJIT_OK;
}

/* ---- After the work ---- */

static bool write_blob(int file, kj_blob blob)
{
    for (size_t done = 0; done < blob.bytes;) {
        ssize_t wrote = write(file, (const char *)blob.data + done, blob.bytes - done);
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}

static kjit_status check_interrupts(void)
{
    return kj_is_interrupted() ? KJ_FAIL(KJIT_ERROR_SYSTEM, "interrupted; no output file was replaced") : KJIT_OK;
}

kjit_status kj_output_put(const kj_output *output, kj_blob piece)
{
    return write_blob(output->file, piece) ? check_interrupts() : cannot_write(output, KJIT_ERROR_SYSTEM);
}

static kjit_status write_contents(const kj_output *output)
{
    if (!write_blob(output->file, output->head) || !write_blob(output->file, output->body))
        return cannot_write(output, KJIT_ERROR_SYSTEM);
    if (output->stream)
        KJ_TRY(output->stream(output->user, output));
    return output->target && fsync(output->file) != 0 ? cannot_write(output, KJIT_ERROR_SYSTEM) : KJIT_OK;
}

static kjit_status write_and_close(kj_output *output, int file)
{
    output->file = file;
    kjit_status status = write_contents(output);
    if (close(file) != 0 && status == KJIT_OK)
        return cannot_write(output, KJIT_ERROR_SYSTEM);
    return status;
}

static kjit_status write_in_place(kj_output *output)
{
    int file = output->is_stdout ? dup(STDOUT_FILENO) : open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return file < 0 ? cannot_write(output, KJIT_ERROR_SYSTEM) : write_and_close(output, file);
}

static kjit_status write_temporary(kj_arena *arena, kj_output *output)
{
    int file;
    KJ_TRY(create_temporary(arena, output, KJIT_ERROR_SYSTEM, &file));
    fchmod(file, output->mode); /* best effort: some file systems have no modes */
    return write_and_close(output, file);
}

static kjit_status replace_targets(kj_arena *arena, kj_outputs outputs)
{
    KJ_EACH (output, outputs) {
        if (output->target)
            KJ_TRY(write_temporary(arena, output));
    }
    KJ_TRY(check_interrupts());
    KJ_EACH (output, outputs) {
        if (output->target && rename(output->temporary, output->target) != 0)
            return cannot_write(output, KJIT_ERROR_SYSTEM);
        output->temporary = NULL;
    }
    return KJIT_OK;
}

kjit_status kj_outputs_write(kj_arena *arena, kj_outputs outputs)
{
    /* Pipes go first: they may block for good or raise SIGPIPE, and there is nothing to tidy up yet. */
    KJ_EACH (output, outputs) {
        if (!output->target)
            KJ_TRY(write_in_place(output));
    }

    kj_interrupts_defer();
    kjit_status status = replace_targets(arena, outputs);
    KJ_EACH (output, outputs)
        remove_temporary(output);
    kj_interrupts_allow();
    return status;
}
