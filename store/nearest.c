/* The nearest tuned problems. Two problems are at least as far apart as their scales, so a walk along the index of
 * scales can stop once the scale alone puts a problem out of the running. */
#include "base/wire.h"
#include "store/connection.h"
#include "store/key.h"

#include <math.h>

typedef struct neighbour {
    const char *config;
    double distance;
} neighbour;

typedef struct shortlist {
    neighbour items[KJ_MAX_NEAREST + 1]; /* nearest first; the last is room to drop one into */
    size_t count;
} shortlist;

static double farthest(const shortlist *list)
{
    return list->count < KJ_MAX_NEAREST ? INFINITY : list->items[KJ_MAX_NEAREST - 1].distance;
}

static void offer(shortlist *list, neighbour offered)
{
    size_t at = list->count;
    list->count += at < KJ_MAX_NEAREST;
    for (; at > 0 && list->items[at - 1].distance > offered.distance; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = offered;
}

/* Data with a feature over 16 times another's wants another algorithm. A feature of 0 is unknown. */
static bool is_unlike(int64_t feature, int64_t other)
{
    return feature && other && fabs(kj_size_scale(feature) - kj_size_scale(other)) > 4;
}

static double distance(const kj_store_key *key, kj_blob sizes)
{
    kj_reader wire = {.rest = sizes};
    double sum = 0;
    uint64_t features = key->features;
    for (size_t i = 0; i < key->size_count; i++, features >>= 1) {
        int64_t size = kj_get_int(&wire);
        if (features & 1 && is_unlike(size, key->sizes[i]))
            return INFINITY;
        sum += fabs(kj_size_scale(size) - kj_size_scale(key->sizes[i]));
    }
    return wire.failed || wire.rest.bytes ? INFINITY : sum;
}

#define WALK(model, direction)                                                                                         \
    "SELECT scale, sizes, config FROM problems CROSS JOIN winners ON problem = id AND model " model " :model"          \
    " WHERE family = :family AND scale " direction

static kjit_status walk(kj_db *db, const char *sql, const kj_store_key *key, kj_key_ids ids, kj_arena *arena,
                        shortlist *list)
{
    double scale = kj_key_scale(key);
    KJ_QUERY(query, db, sql);
    kj_bind_key(&query, ids);
    kj_bind_text(&query, ":family", key->family);
    kj_bind_real(&query, ":scale", scale);
    while (kj_query_next(&query) && fabs(kj_column_real(&query, 0) - scale) < farthest(list)) {
        double apart = distance(key, kj_column_blob(&query, 1));
        if (apart < farthest(list))
            offer(list, (neighbour){kj_column_text(&query, 2, arena), apart});
    }
    return query.status;
}

static const char *const WALKS[][2] = {
    [KJ_THIS_MODEL] = {WALK("=", ">= :scale ORDER BY scale"), WALK("=", "< :scale ORDER BY scale DESC")},
    [KJ_OTHER_MODELS] = {WALK("IS NOT", ">= :scale ORDER BY scale"), WALK("IS NOT", "< :scale ORDER BY scale DESC")},
};

static kjit_status find_nearest(kj_db *db, const kj_store_key *key, kj_models models, kj_arena *arena, shortlist *list)
{
    kj_key_ids ids;
    KJ_TRY(kj_key_find(db, key, &ids));
    KJ_TRY(walk(db, WALKS[models][0], key, ids, arena, list));
    return walk(db, WALKS[models][1], key, ids, arena, list);
}

kjit_status kj_store_nearest(kj_store *store, const kj_store_key *key, kj_models models, kj_arena *arena, kj_names *out)
{
    shortlist list = {0};
    *out = (kj_names){0};
    KJ_EACH_LAYER (layer, store) {
        kjit_status status = kj_store_begin(layer, KJ_READING);
        if (status == KJIT_OK)
            status = kj_store_end(layer, find_nearest(&layer->db, key, models, arena, &list));
        if (status != KJIT_ERROR_STORE)
            KJ_TRY(status);
    }
    for (size_t i = 0; i < list.count; i++)
        KJ_NEED(KJ_PUSH(arena, out, list.items[i].config));
    return KJIT_OK;
}
