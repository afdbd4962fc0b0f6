#pragma once

#include "base/trial.h"
#include "store/sql.h"

/* What a query must select first for kj_column_winner. */
#define KJ_WINNER_COLUMNS "config, ms, default_ms, evals, spent_ms, exhaustive, busy"
enum { KJ_AFTER_WINNER = 7 }; /* the next column */

kj_winner kj_column_winner(kj_query *query, kj_arena *arena);

/* Wherever there are former winners and no winner, the latest of them becomes it. */
kjit_status kj_winners_crown(kj_db *db);
