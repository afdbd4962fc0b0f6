/* What every oneDNN contender shares. */
#pragma once

#include "base/error.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdio.h>

#define DNNL_TRY(call)                                                                                                 \
    do {                                                                                                               \
        dnnl_status_t tried = (call);                                                                                  \
        if (tried != dnnl_success)                                                                                     \
            return KJ_FAIL(KJIT_ERROR_DEVICE, "%s: %s", #call, dnnl_status2str(tried));                                \
    } while (0)

static inline void bench_print_onednn_version(void)
{
    const dnnl_version_t *version = dnnl_version();
    printf("version=%d.%d.%d, %s\n", version->major, version->minor, version->patch,
           dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa()));
}
