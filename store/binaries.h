#pragma once

#include "store/sql.h"

/* What a query must select first for kj_column_binary. */
#define KJ_BINARY_COLUMNS "key, checksum, data"

/* The row's data, until the next row. It is given even if it does not match its checksum, which is a failure. */
kjit_status kj_column_binary(kj_query *query, kj_blob *out);
