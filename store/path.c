#include "store/path.h"

#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PASSWD_BYTES = 16384 };

/* Null if unset or empty, and in a setuid program, whose caller must not choose the code that it loads. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static kjit_status find_home(kj_arena *arena, const char **out)
{
    if ((*out = variable("HOME")))
        return KJIT_OK;

    struct passwd user, *found = NULL;
    char *room = kj_alloc(arena, PASSWD_BYTES, 1);
    KJ_NEED(room);
    getpwuid_r(geteuid(), &user, room, PASSWD_BYTES, &found);
    if (!found)
        return KJ_FAIL(KJIT_ERROR_STORE, "no place for the store: set KJIT_STORE, XDG_CACHE_HOME or HOME");
    *out = user.pw_dir;
    return KJIT_OK;
}

kjit_status kj_store_default_path(kj_arena *arena, const char **out)
{
    const char *named = variable("KJIT_STORE"), *cache = variable("XDG_CACHE_HOME"), *home;
    if (named) {
        *out = kj_copy_text(arena, named);
    } else if (cache && *cache == '/') { /* the XDG specification says to ignore a relative one */
        *out = kj_format(arena, "%s/kjit/store.db", cache);
    } else {
        KJ_TRY(find_home(arena, &home));
        *out = kj_format(arena, "%s/.cache/kjit/store.db", home);
    }
    KJ_NEED(*out);
    return KJIT_OK;
}

const char *kj_store_anchor(kj_arena *arena, const char *path)
{
    char folder[PATH_MAX];
    bool is_relative = *path && *path != '/' && getcwd(folder, sizeof folder);
    return is_relative ? kj_format(arena, "%s/%s", folder, path) : kj_copy_text(arena, path);
}

kjit_status kj_store_system_paths(kj_arena *arena, const char *list, kj_names *out)
{
    *out = (kj_names){0};
    if (!list && !(list = variable("KJIT_SYSTEM_STORE")))
        return KJIT_OK;

    char *rest = kj_copy_text(arena, list);
    KJ_NEED(rest);
    for (const char *path; (path = strsep(&rest, ":"));) {
        if (!*path)
            continue;
        KJ_NEED(path = kj_store_anchor(arena, path));
        KJ_NEED(KJ_PUSH(arena, out, path));
    }
    return KJIT_OK;
}

kjit_status kj_path_resolve(kj_arena *arena, const char *path, const char **out)
{
    if (kj_ends_with(path, "/"))
        return KJ_FAIL(KJIT_ERROR_STORE, "a store is a file, not a folder");

    /* SQLite's resolver, unlike realpath, accepts a path that is yet to be created. */
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    KJ_NEED(vfs);
    char *resolved = kj_alloc(arena, (size_t)vfs->mxPathname + 1, 1);
    KJ_NEED(resolved);
    int longest = vfs->mxPathname - (int)strlen("-journal");
    if ((vfs->xFullPathname(vfs, path, vfs->mxPathname + 1, resolved) & 0xff) == SQLITE_OK &&
        strlen(resolved) <= (size_t)longest) {
        *out = resolved;
        return KJIT_OK;
    }

    if (access(path, F_OK) != 0 && errno != ENOENT)
        return KJ_FAIL(KJIT_ERROR_STORE, "%s", strerror(errno));
    return KJ_FAIL(KJIT_ERROR_STORE, "the full path is unknown or longer than SQLite's limit of %d bytes", longest);
}

kjit_status kj_path_create(const char *resolved)
{
    KJ_SCRATCH(scratch);
    char *folder = kj_copy_text(&scratch, resolved);
    KJ_NEED(folder);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, 0700) != 0 && errno != EEXIST)
            return KJ_FAIL(KJIT_ERROR_STORE, "cannot create the folder %s: %s", folder, strerror(errno));
        *slash = '/';
    }

    /* Not open and close: by then another thread may have locked the file, and any close drops the process's locks. */
    if (mknod(resolved, S_IFREG | 0600, 0) != 0 && errno != EEXIST)
        return KJ_FAIL(KJIT_ERROR_STORE, "cannot create the store: %s", strerror(errno));
    return KJIT_OK;
}

kjit_status kj_path_bytes(const char *resolved, int64_t *out)
{
    struct stat file;
    *out = -1;
    if (stat(resolved, &file) != 0)
        return errno == ENOENT ? KJIT_OK : KJ_FAIL(KJIT_ERROR_STORE, "%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return KJ_FAIL(KJIT_ERROR_STORE, "a store is a file, not a %s",
                       S_ISDIR(file.st_mode) ? "folder" : "device, pipe or socket");
    *out = file.st_size;
    return KJIT_OK;
}

kjit_status kj_path_allows_journal(const char *resolved, bool *out)
{
    KJ_SCRATCH(scratch);
    const char *folder = kj_copy(&scratch, resolved, (size_t)(strrchr(resolved, '/') + 1 - resolved));
    KJ_NEED(folder);
    *out = faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0;
    return KJIT_OK;
}
