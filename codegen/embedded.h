/* The files of templates/, which the build embeds. */
#pragma once

typedef struct kj_embedded_file {
    const char *path; /* as "gemm/op.kj" */
    const char *text;
} kj_embedded_file;

/* In order of path, and ended by a null one. */
extern const kj_embedded_file kj_embedded_files[];
