/* Compiling CUDA source through NVRTC. Devices load cubins, never PTX, so the driver may be older than the compiler. */
#include "runtime/cuda/nvrtc.h"
#include "runtime/diagnostic.h"
#include "runtime/runtime.h"

static kjit_status check_arch(kj_arena *scratch, const kj_facts *facts)
{
    int count, *archs;
    KJ_TRY(KJ_NVRTC(nvrtcGetNumSupportedArchs, &count));
    KJ_NEED(archs = KJ_NEW(scratch, int, (size_t)count));
    KJ_TRY(KJ_NVRTC(nvrtcGetSupportedArchs, archs));

    kj_text known = {.arena = scratch};
    for (int i = 0; i < count; i++) {
        if (archs[i] == facts->arch)
            return KJIT_OK;
        kj_text_add(&known, "%ssm_%d", i ? ", " : "", archs[i]);
    }
    KJ_NEED(kj_text_string(&known));
    return KJ_FAIL(KJIT_ERROR_UNAVAILABLE,
                   "NVRTC %d.%d cannot compile for %s, only for %s: set KJIT_NVRTC to a release that can",
                   kj_nvrtc.major, kj_nvrtc.minor, facts->target, kj_text_string(&known));
}

static kjit_status add_option(kj_arena *arena, kj_names *options, const char *flag, const char *value)
{
    const char *option = kj_format(arena, "%s%s", flag, value);
    KJ_NEED(option && KJ_PUSH(arena, options, option));
    return KJIT_OK;
}

static kjit_status list_options(kj_arena *arena, const kj_recipe *recipe, const kj_facts *facts, kj_names *out)
{
    KJ_TRY(add_option(arena, out, "--gpu-architecture=", facts->target));
    KJ_NEED(KJ_PUSH(arena, out, "--disable-warnings"));
    KJ_NEED(KJ_PUSH(arena, out, "--modify-stack-limit=false")); /* or it changes the whole process's limit */
    if (kj_nvrtc.major * 100 + kj_nvrtc.minor >= 1209)
        KJ_NEED(KJ_PUSH(arena, out, "--no-cache")); /* the store is the cache */
    KJ_EACH (option, recipe->options)
        KJ_NEED(KJ_PUSH(arena, out, *option));
    if (*kj_nvrtc.include_folder)
        KJ_TRY(add_option(arena, out, "--include-path=", kj_nvrtc.include_folder));
    return KJIT_OK;
}

static kjit_status explain_refusal(kj_arena *scratch, void *program, const kj_recipe *recipe)
{
    size_t bytes;
    char *log;
    KJ_TRY(KJ_NVRTC(nvrtcGetProgramLogSize, program, &bytes));
    KJ_NEED(log = KJ_NEW(scratch, char, bytes + 1));
    KJ_TRY(KJ_NVRTC(nvrtcGetProgramLog, program, log));
    kj_set_compile_error(recipe, log);
    return KJIT_ERROR_COMPILE;
}

static kjit_status fetch_output(kj_arena *arena, void *program, kj_cuda_output output, kj_blob *out)
{
    bool is_ptx = output == KJ_PTX;
    size_t bytes;
    char *data;
    KJ_TRY(is_ptx ? KJ_NVRTC(nvrtcGetPTXSize, program, &bytes) : KJ_NVRTC(nvrtcGetCUBINSize, program, &bytes));
    if (bytes == 0)
        return KJ_BAD_INPUT("with these compiler options, NVRTC makes no %s", is_ptx ? "PTX" : "cubin");
    KJ_NEED(data = KJ_NEW(arena, char, bytes));
    KJ_TRY(is_ptx ? KJ_NVRTC(nvrtcGetPTX, program, data) : KJ_NVRTC(nvrtcGetCUBIN, program, data));
    *out = (kj_blob){data, is_ptx ? bytes - 1 : bytes};
    return KJIT_OK;
}

static void destroy_program(void **program)
{
    if (*program)
        kj_nvrtc.nvrtcDestroyProgram(program);
}

kjit_status kj_cuda_compile(kj_arena *arena, const kj_recipe *recipe, const kj_facts *facts, kj_cuda_output output,
                            kj_blob *out)
{
    if (recipe->language != KJ_CUDA || facts->language != KJ_CUDA)
        return KJ_BAD_INPUT("PTX and cubins need a CUDA kernel and a CUDA device or architecture, not OpenCL");

    KJ_SCRATCH(scratch);
    kj_names options = {0};
    KJ_TRY(kj_nvrtc_find());
    KJ_TRY(check_arch(&scratch, facts));
    KJ_TRY(list_options(&scratch, recipe, facts, &options));

    __attribute__((cleanup(destroy_program))) void *program = NULL;
    KJ_TRY(KJ_NVRTC(nvrtcCreateProgram, &program, recipe->source, "kernel.cu", 0, NULL, NULL));
    nvrtcResult result = kj_nvrtc.nvrtcCompileProgram(program, (int)options.count, options.items);
    if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION)
        return explain_refusal(&scratch, program, recipe);
    KJ_TRY(kj_nvrtc_check("nvrtcCompileProgram", result));
    return fetch_output(arena, program, output, out);
}
