/* Merging and pruning stores, by the rules in docs/store.md. Neither looks at a system store or a device. */
#pragma once

#include "store/store.h"

typedef struct kj_store_contents {
    int64_t problems, trials, winners, binaries;
    int64_t bytes; /* of the file */
} kj_store_contents;

/* ---- Merging ---- */

typedef struct kj_merged {
    kj_store_contents before, after;
    int64_t damaged; /* binaries and recipes that were left out, as they do not match their checksums */
} kj_merged;

/* Adds all that the sources hold to the target, in one transaction. The contents that result depend neither on the
 * order of the stores nor on how often each is merged. The target is created if need be, once every source has been
 * found sound. A source that does not exist, or is the target, is bad input. */
kjit_status kj_store_merge(const char *target_path, kj_names source_paths, kj_merged *out);

/* ---- Pruning ---- */

/* What some results were measured with. A device's figures have a null op, and no template or compiler. */
typedef struct kj_provenance {
    const char *op;
    const char *file; /* where a user's template was last found; empty if nowhere */
    const char *backend, *model;
    kj_hash template_hash;
    const char *compiler, *driver;
} kj_provenance;

typedef enum kj_verdict { KJ_IS_CURRENT, KJ_IS_STALE, KJ_CANNOT_TELL } kj_verdict;

/* Results go only if every criterion that is given holds for them. */
typedef struct kj_pruning {
    double idle_ms;              /* they have been neither tuned nor used for so long; 0 for any age */
    const char *backend, *model; /* null for any */

    /* If not null, this finds them stale. */
    kj_verdict (*judge)(void *user, const kj_provenance *provenance);
    void *user;

    int64_t max_bytes; /* the file is still larger, with all that is worth less gone; 0 for any size */
    bool is_dry_run;   /* prunes a temporary copy */
} kj_pruning;

/* What one problem on one model has lost. */
typedef struct kj_loss {
    const char *problem, *backend, *model;
    int64_t trials, winners;
} kj_loss;

typedef struct kj_pruned {
    kj_store_contents before, after;
    KJ_LIST(kj_loss) losses; /* ordered by problem and model */
    int64_t unjudged;        /* the problems, on each model, that were spared as the judge could not tell */
} kj_pruned;

/* Drops results and packs the file, which it has to itself throughout. A store that does not exist is not created.
 * A model that the store lacks, unless its backend is given too, and a size that no store fits in, are bad input. */
kjit_status kj_store_prune(const char *path, const kj_pruning *pruning, kj_arena *arena, kj_pruned *out);
