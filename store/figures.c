/* What has been measured of a device model itself. */
#include "store/connection.h"

static void bind_figure(kj_query *query, const kj_facts *facts, const char *name)
{
    kj_bind_text(query, ":backend", facts->backend);
    kj_bind_text(query, ":model", facts->model);
    kj_bind_text(query, ":driver", facts->driver);
    kj_bind_text(query, ":name", name);
}

static kjit_status select_figure(kj_db *db, const kj_facts *facts, const char *name, double *out)
{
    KJ_QUERY(query, db,
             "SELECT value FROM figures"
             " WHERE backend = :backend AND model = :model AND name = :name AND driver = :driver");
    bind_figure(&query, facts, name);
    if (kj_query_next(&query))
        *out = kj_column_real(&query, 0);
    return query.status;
}

double kj_store_find_figure(kj_store *store, const kj_facts *facts, const char *name)
{
    double value = 0;
    KJ_EACH_LAYER (layer, store)
        if (value == 0 && kj_store_begin(layer, KJ_READING) == KJIT_OK)
            kj_store_end(layer, select_figure(&layer->db, facts, name, &value));
    return value;
}

static kjit_status replace_figure(kj_db *db, const kj_facts *facts, const char *name, double value)
{
    KJ_QUERY(query, db,
             "REPLACE INTO figures (backend, model, name, driver, value, kept_us)"
             " VALUES (:backend, :model, :name, :driver, :value, :now)");
    bind_figure(&query, facts, name);
    kj_bind_real(&query, ":value", value);
    kj_bind_now(&query, ":now");
    return kj_query_run(&query);
}

void kj_store_keep_figure(kj_store *store, const kj_facts *facts, const char *name, double value)
{
    if (kj_store_begin(store, KJ_WRITING) == KJIT_OK)
        kj_store_end(store, replace_figure(&store->db, facts, name, value));
}
