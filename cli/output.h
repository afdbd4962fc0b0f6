/* Output files that are written whole or not at all. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

typedef struct kj_output {
    const char *path;   /* as the user gave it */
    const char *target; /* the file to replace, past any symbolic links; null for a pipe or device, written in place */
    mode_t mode;
    bool is_stdout;
    kj_blob head, body; /* the contents, for the caller to set */
    char *temporary;

    /* Null, or what writes more contents than memory should hold, piece by piece with kj_output_put. */
    kjit_status (*stream)(void *user, const struct kj_output *output);
    void *user;
    int file;
} kj_output;

typedef KJ_LIST(kj_output) kj_outputs;

/* Appends an output, having made sure that it can be created and is not there already. Leaves nothing on disk. */
kjit_status kj_outputs_add(kj_arena *arena, kj_outputs *outputs, const char *path);

/* Replaces no file until every output is written. An interrupt before that is a failure. */
kjit_status kj_outputs_write(kj_arena *arena, kj_outputs outputs);

/* For an output's `stream`. Fails once there has been an interrupt. */
kjit_status kj_output_put(const kj_output *output, kj_blob piece);
