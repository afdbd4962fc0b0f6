/* The core of a plan: all of it but its workspace and counts. Plans of one spec and options share a core, unless they
 * have constant arguments. Once it is open, only `table` changes, and only the context's background thread changes it.
 */
#pragma once

#include "api/context.h"

typedef struct kj_bounds {
    int64_t least, most;
} kj_bounds;

/* One config, ready to run a part of the plan's ranges. */
typedef struct kj_row {
    const kj_problem *problem;       /* a bucket, or the whole */
    kj_bounds bounds[KJ_MAX_RANGES]; /* for each of the core's ranges */
    _Atomic(const char *) origin;
    kj_module *module;

    uint8_t slots[KJ_MAX_VARIABLES];      /* for each of the recipe's variables, its place among the core's scalars */
    size_t offsets_bytes[KJ_MAX_BUFFERS]; /* of the recipe's buffers that lie in the workspace */
    size_t workspace_bytes;
    kj_prepared prepared;
    struct kj_row *older;
} kj_row;

/* A run takes the first row whose bounds hold its sizes. One always does. */
typedef struct kj_table {
    int64_t generation;
    size_t count;
    kj_row *rows[KJ_MAX_BUCKETS + 1];
} kj_table;

struct kj_core {
    kj_arena arena; /* holds every table and row that there has been */
    kjit_context *ctx;
    atomic_int holders;

    const kj_problem *problem;
    kj_problems buckets;
    kj_request request;
    kj_names parameters; /* what a run may give: the problem's arrays, its scalars, and the workspace */
    size_t ranges[KJ_MAX_RANGES], range_count; /* their places among the scalars */
    kj_ptr constants[KJ_MAX_BUFFERS];
    size_t workspace_bytes; /* enough for every row, now and later */

    _Atomic(const kj_table *) table;
    kj_row *newest_row;

    /* For the background thread. */
    atomic_bool is_tuning;
    size_t next_bucket;
    kj_core *next_in_line;
};

/* ---- core.c ---- */

/* May take over what `arena` holds. The problem must lie there or outlive the context. */
kjit_status kj_core_open(kjit_context *ctx, kj_arena *arena, const kj_problem *problem, const kj_request *request,
                         const kjit_arg *constants, size_t constant_count, kj_core **out);
kj_core *kj_core_hold(kj_core *core);
void kj_core_release(kj_core *core);

/* ---- constants.c ---- */

/* The problem with the key `constant` naming these arguments too. */
kjit_status kj_problem_with_constants(kj_arena *arena, const kjit_arg *constants, size_t count,
                                      const kj_problem **problem);

/* The problem with its features as these arguments have them. */
kjit_status kj_problem_with_features_of(kjit_context *ctx, kj_arena *arena, const kjit_arg *constants, size_t count,
                                        const kj_problem **problem);

/* Copies each constant argument of the core's problem, all of which must be given. */
kjit_status kj_core_copy_constants(kj_core *core, const kjit_arg *constants, size_t count);

/* The core's request, with the constants in host memory as the inputs of a search. */
kjit_status kj_core_search_request(const kj_core *core, kj_arena *arena, kj_request *out);

/* ---- row.c ---- */

kj_chooser kj_core_chooser(const kj_core *core, kj_arena *arena, const kj_problem *part);

/* Each makes a row for the whole problem or a bucket, and prepares it. The row is null if that would take a compile
 * that is not allowed; or for the second, if the store has nothing that loads. */
kjit_status kj_row_of_choice(kj_core *core, const kj_problem *part, const kj_choice *choice, bool may_compile,
                             kj_row **out);
kjit_status kj_row_from_store(kj_core *core, const kj_problem *part, kj_row **out);

/* `scalars` are a run's, in the order of the core's problem. */
static inline kj_row *kj_table_find(const kj_core *core, const kj_table *table, const kj_value *scalars)
{
    for (kj_row *const *row = table->rows;; row++) {
        bool holds = true;
        for (size_t i = 0; i < core->range_count; i++) {
            int64_t size = scalars[core->ranges[i]].integer;
            holds &= size >= (*row)->bounds[i].least && size <= (*row)->bounds[i].most;
        }
        if (holds)
            return *row;
    }
}

/* The spec's scalars, with each range at the top of the row. */
void kj_row_scalars(const kj_core *core, const kj_row *row, kj_value *out);

/* Binds all but the arrays that come with each run. */
void kj_row_bind(const kj_core *core, const kj_row *row, const kj_value *scalars, kj_ptr workspace, kj_bindings *out);

/* ---- swap.c ---- */

/* Has a bucket run with its new winner from now on. */
kjit_status kj_core_swap(kj_core *core, const kj_problem *bucket, const char *winner);

/* ---- debug.c ---- */

/* Writes the recipe's source to a file, and has the compiler record its lines. */
kjit_status kj_recipe_for_debugging(kjit_context *ctx, kj_arena *arena, kj_recipe *recipe);
