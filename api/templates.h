/* The templates that a context has been given as strings. */
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <stdatomic.h>

/* Never changes, and lives as long as its context. */
typedef struct kj_template_text {
    const char *name, *text;
    kj_hash hash;
    struct kj_template_text *older;
    char storage[];
} kj_template_text;

/* The latest first, so one that is given again hides the old. */
typedef _Atomic(kj_template_text *) kj_templates;

/* The template that `spec` starts with, or null if it names an op or a file. */
kjit_status kj_templates_find(const kj_templates *templates, const char *spec, const kj_template_text **out);

void kj_templates_close(kj_templates *templates);
