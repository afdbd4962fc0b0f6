/* What binaries and recipes share: checksums, and one limit on their size. */
#pragma once

#include "store/connection.h"

/* What a query must select first for kj_column_cached. */
#define KJ_CACHED_COLUMNS "key, checksum, data"
enum { KJ_AFTER_CACHED = 3 }; /* the next column */

/* Covers the key too, so that sound data in the wrong row is as much a miss as damaged data. */
kj_hash kj_cache_checksum(kj_hash key, kj_blob data);

/* The row's data, until the next row. It is given even if it does not match its checksum, which is a failure whose
 * message starts with `what`. */
kjit_status kj_column_cached(kj_query *query, const char *what, kj_blob *out);

/* Lets the connection's statements use KJ_IS_SOUND: whether a row matches its checksum. */
#define KJ_IS_SOUND "is_sound(" KJ_CACHED_COLUMNS ")"
kjit_status kj_cache_define_is_sound(kj_db *db);

/* Evicts what is over the limit, inside a write. */
kjit_status kj_cache_trim(kj_store *store);
