/* Each function F below runs one op, with the kernel that suits its sizes and the device:
 *
 *     exported_F(ctx, sizes..., arrays..., scalars..., workspace, workspace_bytes[, stream]);
 *
 * Arrays are in the device's memory, and an output overlaps no other. The workspace is scratch memory for this call
 * alone, aligned to 128 bytes. EXPORTED_F_WORKSPACE_BYTES is enough for any call, and if that is 0 it may be null.
 *
 * A kernel is loaded by its first call. exported_F_load does that ahead of time, and says which kernel it is; from then
 * on a call allocates nothing and does not wait for a GPU. Any thread may call any function. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum exported_status {
    EXPORTED_OK = 0,
    EXPORTED_ERROR_INPUT = 1,     /* a bad argument */
    EXPORTED_ERROR_UNCOVERED = 3, /* the export has no kernel for these sizes on this device */
    EXPORTED_ERROR_DEVICE = 4,    /* the driver is missing, or reported a failure */
    EXPORTED_ERROR_MEMORY = 5
} exported_status;

/* The cause of this thread's last failure. */
const char *exported_error(void);

/* One device, and the kernels that are loaded on it. Close it after its work is done and its constants are freed. */
typedef struct exported_context exported_context;
void exported_close(exported_context *ctx);

/* The arrays that a spec makes constant, from exported_F_constants, and what kernels have prepared from them. The
 * arrays are not copied: they must stay as they are until this is freed. */
typedef struct exported_constants exported_constants;
void exported_free_constants(exported_constants *constants);

typedef struct exported_kernel {
    const char *problem, *config;
    const char *model; /* that it was tuned on */
    size_t workspace_bytes;
    int is_tuned; /* if not, it is a default config that was only compiled: untuned and unverified */
} exported_kernel;
