/* The inside of a plan, for the rest of api/ and for the CLI. */
#pragma once

#include "api/context.h"
#include "api/request.h"

struct kjit_plan {
    kj_arena arena;
    kjit_context *ctx;
    const kj_problem *problem;
    const char *origin, *config;
    kj_recipe recipe;
    kj_program *program;
    bool is_binary_kept;
    kj_ptr workspace;
    size_t workspace_bytes;
    kj_bindings defaults; /* the workspace, and the spec's scalars */
};

/* kjit_plan_create for a problem that is already resolved, and that must outlive the plan. */
kjit_status kj_plan_create(kjit_context *ctx, const kj_problem *problem, const kj_request *request, kjit_plan **out);

/* What kjit_run would hand to the plan's program for these arguments, all checked. */
kjit_status kj_plan_bind(const kjit_plan *plan, const kjit_arg *args, size_t arg_count, kj_bindings *out);

/* The config that a plan would run, with no tuning, and where it comes from: "winner", "nearest" (a stale
 * winner that is still valid) or "default". */
kjit_status kj_choose_config(kj_store *store, const kj_problem *problem, const kj_facts *facts, const kj_space *space,
                             kj_config *out, const char **origin);
