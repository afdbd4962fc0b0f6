/* The store's place in the file system. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The absolute path that `path` leads to through symbolic links, whether or not the file exists. SQLite can't take
 * such a path for a URI or for ":memory:". */
kjit_status kj_path_resolve(kj_arena *arena, const char *path, const char **out);

/* Creates an empty file and the folders above it, all private to the user. Those that exist are left as they are. */
kjit_status kj_path_create(const char *resolved);

/* The file's length, or -1 if it does not exist. Anything but a regular file is an error. */
kjit_status kj_path_bytes(const char *resolved, int64_t *out);

/* Whether a journal can be created beside the file, as every write needs. */
kjit_status kj_path_allows_journal(const char *resolved, bool *out);
