/* The file's format: its tables, and how a store is told from any other file. */
#pragma once

#include "store/sql.h"

enum { KJ_STORE_FORMAT = 1 };

/* Fails unless the first bytes of a file that is not empty are those of a store in our format. This comes before any
 * statement, since merely reading a database makes SQLite play its journal back into it. Takes no lock. */
kjit_status kj_schema_check_header(kj_db *db);

/* The same check, inside a transaction: a newer kjit may have upgraded the file since it was opened. */
kjit_status kj_schema_check(kj_db *db);

kjit_status kj_schema_exists(kj_db *db, bool *out);

/* Creates the tables, unless another process gets there first. A failure may leave a transaction to roll back. */
kjit_status kj_schema_create(kj_db *db);
