#include "store/connection.h"
#include "store/winners.h"

typedef KJ_LIST(kj_store_entry) entry_list;

#define ITS_TRIALS                                                                                                     \
    "FROM trials AS t WHERE (t.problem, t.model, t.stamp, t.busy) = (e.problem, e.model, e.stamp, e.busy)"

/* A merge may bring a count together with the search that has since answered it. */
#define UNANSWERED                                                                                                     \
    "SELECT problem, model, sum(count) AS count FROM wanted AS w"                                                      \
    " WHERE asked_us > (SELECT max(answered_us) FROM wanted WHERE (problem, model) = (w.problem, w.model))"            \
    " AND NOT EXISTS (SELECT 1 FROM winners WHERE (problem, model, busy) = (w.problem, w.model, 0)"                    \
    "                 AND kept_us > w.asked_us)"                                                                       \
    " GROUP BY problem, model"

/* Of the stamps that an entry may have, SQLite takes the one from the row that gave the maximum. */
static const char ENTRIES[] =
    "WITH sightings AS (SELECT problem, model, busy, stamp, 1e300 AS weight, 0 AS count FROM winners AS e"
    "                   WHERE EXISTS (SELECT 1 " ITS_TRIALS ")"
    "                   UNION ALL SELECT problem, model, busy, stamp, 0, 0 FROM winners"
    "                   UNION ALL SELECT problem, model, busy, stamp, max(kept_us), 0 FROM trials"
    "                             GROUP BY problem, model, stamp, busy"
    "                   UNION ALL SELECT problem, model, 0, 0, 0, count FROM (" UNANSWERED ")),"
    "     entries AS (SELECT problem, model, busy, stamp, max(weight), sum(count) AS wanted FROM sightings"
    "                 GROUP BY problem, model, busy)"
    " SELECT " KJ_WINNER_COLUMNS ", config IS NOT NULL, spec, file, backend, name,"
    "        (SELECT count(*) " ITS_TRIALS "),"
    "        (SELECT count(*) " ITS_TRIALS " AND outcome <> 'passed'), wanted"
    " FROM entries AS e"
    " LEFT JOIN winners USING (problem, model, busy)"
    " JOIN problems ON problems.id = e.problem"
    " JOIN models ON models.id = e.model"
    " ORDER BY spec, name, backend, busy";

enum { HAS_WINNER = KJ_AFTER_WINNER, SPEC, TEMPLATE_FILE, BACKEND, MODEL, TRIALS, FAILED, WANTED };

static kjit_status read_entries(kj_db *db, kj_arena *arena, entry_list *out)
{
    KJ_QUERY(query, db, ENTRIES);
    while (kj_query_next(&query)) {
        kj_store_entry entry = {
            .problem = kj_column_text(&query, SPEC, arena),
            .file = kj_column_text(&query, TEMPLATE_FILE, arena),
            .backend = kj_column_text(&query, BACKEND, arena),
            .model = kj_column_text(&query, MODEL, arena),
            .trials = kj_column_int(&query, TRIALS),
            .failed = kj_column_int(&query, FAILED),
            .winner = kj_column_winner(&query, arena),
            .wanted = kj_column_int(&query, WANTED),
        };
        if (!kj_column_int(&query, HAS_WINNER))
            entry.winner.config = NULL;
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
