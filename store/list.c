#include "store/connection.h"
#include "store/winners.h"

typedef KJ_LIST(kj_store_entry) entry_list;

/* In `latest`, SQLite takes the stamp from the row that gave the maximum. */
static const char ENTRIES[] =
    "WITH latest AS (SELECT problem, model, stamp, max(kept_us) FROM trials GROUP BY problem, model),"
    "     entries AS (SELECT problem, model, stamp FROM winners"
    "                 UNION ALL"
    "                 SELECT problem, model, latest.stamp FROM latest LEFT JOIN winners USING (problem, model)"
    "                 WHERE winners.stamp IS NULL)"
    " SELECT " KJ_WINNER_COLUMNS ", config IS NOT NULL, spec, backend, name,"
    "        (SELECT count(*) FROM trials WHERE (problem, model, stamp) = (e.problem, e.model, e.stamp)),"
    "        (SELECT count(*) FROM trials WHERE (problem, model, stamp) = (e.problem, e.model, e.stamp)"
    "                                     AND outcome <> 'passed')"
    " FROM entries AS e"
    " LEFT JOIN winners USING (problem, model)"
    " JOIN problems ON problems.id = e.problem"
    " JOIN models ON models.id = e.model"
    " ORDER BY spec, name, backend";

enum { HAS_WINNER = KJ_AFTER_WINNER, SPEC, BACKEND, MODEL, TRIALS, FAILED };

static kjit_status read_entries(kj_db *db, kj_arena *arena, entry_list *out)
{
    KJ_QUERY(query, db, ENTRIES);
    while (kj_query_next(&query)) {
        kj_store_entry entry = {
            .problem = kj_column_text(&query, SPEC, arena),
            .backend = kj_column_text(&query, BACKEND, arena),
            .model = kj_column_text(&query, MODEL, arena),
            .trials = kj_column_int(&query, TRIALS),
            .failed = kj_column_int(&query, FAILED),
        };
        if (kj_column_int(&query, HAS_WINNER))
            entry.winner = kj_column_winner(&query, arena);
        KJ_NEED(KJ_PUSH(arena, out, entry));
    }
    return query.status;
}

kjit_status kj_store_list(kj_store *store, kj_store_visitor *visit, void *user)
{
    /* All are read before the first visit: one that prints into a pager would otherwise hold up every writer. */
    KJ_SCRATCH(scratch);
    entry_list entries = {0};
    KJ_TRY(kj_store_begin(store, KJ_READING));
    KJ_TRY(kj_store_end(store, read_entries(&store->db, &scratch, &entries)));

    KJ_EACH (entry, entries)
        KJ_TRY(visit(user, entry));
    return KJIT_OK;
}
