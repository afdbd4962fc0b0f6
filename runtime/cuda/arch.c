/* The CUDA architectures that can be named without a device. */
#include "runtime/cuda/common.h"

#include <inttypes.h>
#include <stdio.h>

/* Shared memory is the architecture's limit for one block. The other columns are those of the GPU named beside it. */
typedef struct typical_gpu {
    int64_t arch, shared_kib, units, cache_mib, memory_gib;
} typical_gpu;

static const typical_gpu gpus[] = {
    {75, 64, 40, 4, 16},       /* T4 */
    {80, 163, 108, 40, 40},    /* A100 */
    {86, 99, 82, 6, 24},       /* RTX 3090 */
    {87, 163, 16, 4, 64},      /* Jetson AGX Orin */
    {89, 99, 128, 72, 24},     /* RTX 4090 */
    {90, 227, 132, 50, 80},    /* H100 SXM */
    {100, 227, 148, 126, 180}, /* B200 */
    {103, 227, 148, 126, 270}, /* B300 */
    {110, 227, 20, 32, 128},   /* Jetson AGX Thor */
    {120, 99, 170, 96, 32},    /* RTX 5090 */
    {121, 99, 48, 24, 128},    /* GB10 */
};

void kj_cuda_describe_arch(int64_t arch, bool is_specific, kj_facts *out)
{
    snprintf(out->target, sizeof out->target, "sm_%" PRId64 "%s", arch, is_specific ? "a" : "");
    out->language = KJ_CUDA;
    out->arch = arch;
    out->has_f64 = true;
    out->vector_bytes = 16;
}

static kj_facts typical_facts(const typical_gpu *gpu, bool is_specific)
{
    kj_facts facts = {
        .backend = "cuda",
        .units = gpu->units,
        .max_block = 1024,
        .max_shared_bytes = gpu->shared_kib << 10,
        .cache_bytes = gpu->cache_mib << 20,
        .memory_bytes = gpu->memory_gib << 30,
    };
    kj_cuda_describe_arch(gpu->arch, is_specific, &facts);
    snprintf(facts.model, sizeof facts.model, "%s", facts.target);
    return facts;
}

kjit_status kj_arch_facts(const char *arch, kj_facts *out)
{
    KJ_SCRATCH(scratch);
    kj_text known = {.arena = &scratch};
    for (size_t i = 0; i < KJ_COUNT(gpus); i++) {
        int forms = gpus[i].arch >= KJ_FIRST_SPECIFIC_ARCH ? 2 : 1;
        for (int form = 0; form < forms; form++) {
            *out = typical_facts(&gpus[i], form == 1);
            if (kj_same(out->target, arch))
                return KJIT_OK;
            kj_text_add(&known, "%s%s", known.length ? ", " : "", out->target);
        }
    }
    KJ_NEED(kj_text_string(&known));
    return KJ_BAD_INPUT("unknown architecture '%s' (expected one of %s)", arch, kj_text_string(&known));
}
