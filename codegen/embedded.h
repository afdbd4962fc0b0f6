/* The files of templates/, which the build embeds. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct kj_embedded_file {
    const char *path; /* as "gemm/op.kj" */
    const char *text;
} kj_embedded_file;

/* In order of path, and ended by a null one. */
extern const kj_embedded_file kj_embedded_files[];

kjit_status kj_embedded_find(const char *path, kj_blob *out);
