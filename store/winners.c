#include "store/winners.h"

#include "store/connection.h"
#include "store/key.h"

#include <math.h>

kj_winner kj_column_winner(kj_query *query, kj_arena *arena)
{
    return (kj_winner){
        .config = kj_column_text(query, 0, arena),
        .ms = kj_column_real(query, 1),
        .default_ms = kj_column_real(query, 2),
        .effort = {.evals = kj_column_int(query, 3), .ms = kj_column_real(query, 4)},
        .exhaustive = kj_column_int(query, 5),
        .is_busy = kj_column_int(query, 6),
    };
}

/* Leaves `out` and `freshness` as they are unless it finds one. */
static kjit_status read_winner(kj_db *db, kj_key_ids ids, kj_arena *arena, kj_winner *out, kj_freshness *freshness)
{
    KJ_QUERY(query, db,
             "SELECT " KJ_WINNER_COLUMNS ", stamp = :stamp AS is_fresh FROM winners"
             " WHERE problem = :problem AND model = :model ORDER BY is_fresh DESC, busy");
    kj_bind_key(&query, ids);
    if (!kj_query_next(&query))
        return query.status;

    kj_winner winner = kj_column_winner(&query, arena);
    KJ_TRY(query.status);
    *out = winner;
    *freshness = kj_column_int(&query, KJ_AFTER_WINNER) ? KJ_FRESH : KJ_STALE;
    return KJIT_OK;
}

static kjit_status find_winner(kj_db *db, const kj_store_key *key, kj_arena *arena, kj_winner *out,
                               kj_freshness *freshness)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_find(db, key, &ids));
    return read_winner(db, ids, arena, out, freshness);
}

kjit_status kj_store_find_winner(kj_store *store, const kj_store_key *key, kj_arena *arena, kj_winner *out,
                                 kj_freshness *freshness)
{
    *out = (kj_winner){0};
    *freshness = KJ_ABSENT;
    kjit_status status = kj_store_begin(store, KJ_READING);
    if (status == KJIT_OK)
        status = kj_store_end(store, find_winner(&store->db, key, arena, out, freshness));
    return status == KJIT_ERROR_STORE && store->mode == KJ_STORE_BEST_EFFORT ? KJIT_OK : status;
}

/* What is left when `offered` meets a winner of the same stamp. One that it was timed against gives way whatever its
 * recorded time, since timings taken side by side outrank those taken apart. */
static kj_winner settle(const kj_winner *held, const kj_winner *offered, const char *raced)
{
    bool is_superseded = kj_same(held->config, offered->config) || (raced && kj_same(held->config, raced));
    kj_winner result = is_superseded || offered->ms < held->ms ? *offered : *held;
    result.effort.evals = held->effort.evals > offered->effort.evals ? held->effort.evals : offered->effort.evals;
    result.effort.ms = fmax(held->effort.ms, offered->effort.ms);
    result.exhaustive = held->exhaustive || offered->exhaustive;
    return result;
}

static kjit_status write_winner(kj_db *db, kj_key_ids ids, kj_winner winner)
{
    KJ_QUERY(query, db,
             "REPLACE INTO winners (problem, model, stamp, " KJ_WINNER_COLUMNS ", kept_us) VALUES"
             " (:problem, :model, :stamp, :config, :ms, nullif(:default_ms, 0), :evals, :spent_ms, :exhaustive,"
             " :busy, :now)");
    kj_bind_key(&query, ids);
    kj_bind_text(&query, ":config", winner.config);
    kj_bind_real(&query, ":ms", winner.ms);
    kj_bind_real(&query, ":default_ms", winner.default_ms);
    kj_bind_int(&query, ":evals", winner.effort.evals);
    kj_bind_real(&query, ":spent_ms", winner.effort.ms);
    kj_bind_int(&query, ":exhaustive", winner.exhaustive);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

static kjit_status keep_winner(kj_db *db, const kj_store_key *key, const kj_winner *offered, const char *raced)
{
    KJ_SCRATCH(scratch);
    kj_key_ids ids;
    kj_winner held;
    kj_freshness freshness = KJ_ABSENT;
    KJ_TRY(kj_key_add(db, key, &ids));
    if (!key->is_busy) { /* what stood in for this winner has served its purpose */
        KJ_TRY(kj_key_run(db, ids, "DELETE FROM winners WHERE problem = :problem AND model = :model AND busy"));
        KJ_TRY(kj_key_run(db, ids, "DELETE FROM wanted WHERE problem = :problem AND model = :model"));
    }
    KJ_TRY(read_winner(db, ids, &scratch, &held, &freshness));
    if (freshness == KJ_FRESH && held.is_busy != key->is_busy)
        return KJIT_OK;
    return write_winner(db, ids, freshness == KJ_FRESH ? settle(&held, offered, raced) : *offered);
}

kjit_status kj_store_keep_winner(kj_store *store, const kj_store_key *key, const kj_winner *winner, const char *raced)
{
    KJ_TRY(kj_store_begin(store, KJ_WRITING));
    return kj_store_end(store, keep_winner(&store->db, key, winner, raced));
}
