#include "store/outlines.h"

kjit_status kj_outline_keep(kj_db *db, kj_key_ids ids, const kj_winner *winner)
{
    if (!winner->outline.bytes)
        return KJIT_OK;
    KJ_QUERY(query, db,
             "INSERT INTO outlines (problem, model, stamp, outline, exam)"
             " VALUES (:problem, :model, :stamp, :outline, ifnull(:exam, x'')) ON CONFLICT (problem, model, stamp)"
             " DO UPDATE SET (outline, exam) = (:outline, :exam) WHERE length(:exam)");
    kj_bind_key(&query, ids);
    kj_bind_blob(&query, ":outline", winner->outline);
    kj_bind_blob(&query, ":exam", winner->exam);
    return kj_query_run(&query);
}
