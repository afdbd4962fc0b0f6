/* Modules, their functions and their variables. */
#include "tests/emulator/driver/driver.h"
#include "tests/emulator/nvrtc/attachment.h"

#include <elf.h>
#include <unistd.h>

static CUresult load(CUmodule module, const char *image)
{
    Elf64_Half machine = EM_NONE;
    if (strncmp(image, ELFMAG, SELFMAG) == 0)
        memcpy(&machine, image + offsetof(Elf64_Ehdr, e_machine), sizeof machine);
    EMU_REQUIRE(machine == EM_CUDA, CUDA_ERROR_INVALID_IMAGE, "the image is not a cubin");

    uint32_t cubin_bytes;
    memcpy(&cubin_bytes, image + EMU_ATTACHMENT_OFFSET_AT, sizeof cubin_bytes);
    EMU_REQUIRE(cubin_bytes, CUDA_ERROR_INVALID_IMAGE, "the cubin has no source: KJIT_NVRTC must name the wrapper");

    KJ_SCRATCH(scratch);
    const void *aligned = kj_copy(&scratch, image, cubin_bytes);
    EMU_NEED(aligned);
    EMU_TRY(emu_read_cubin(module, aligned));
    return emu_build_for_host(module, image + cubin_bytes);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_VALID(image, "the image is null");
    EMU_UNSAFE();
    emu_trace("load %s\n", gettid() == getpid() ? "main" : "other");
    CUmodule created = emu_create(EMU_MODULE, sizeof *created);
    CUresult result = load(created, image);
    if (result == CUDA_SUCCESS)
        *module = created;
    else
        emu_destroy(&created->object);
    return result;
}

/* Like cuMemFree, this does not wait for queued work. */
CUresult cuModuleUnload(CUmodule hmod)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hmod, EMU_MODULE);
    EMU_UNSAFE();
    emu_destroy(&hmod->object);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hmod, EMU_MODULE);
    *hfunc = NULL;
    EMU_EACH_FUNCTION(function, hmod)
    if (kj_same(function->name, name))
        *hfunc = function;
    EMU_REQUIRE(*hfunc, CUDA_ERROR_NOT_FOUND, "the module has no kernel '%s'", name);
    EMU_MODELLED((*hfunc)->entry, "a C++ kernel that the compiler was not given the name of");
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hmod, EMU_MODULE);
    const emu_variable *found = NULL;
    KJ_EACH (variable, hmod->variables)
        if (kj_same(variable->name, name))
            found = variable;
    EMU_REQUIRE(found, CUDA_ERROR_NOT_FOUND, "the module has no variable '%s'", name);
    EMU_MODELLED(found->start, "a variable that the compiler was not given the name of");
    *dptr = (uintptr_t)found->start;
    *bytes = found->bytes;
    return CUDA_SUCCESS;
}

bool emu_is_device_memory(const void *start, size_t bytes)
{
    EMU_EACH(CUmodule, module, EMU_MODULE)
    KJ_EACH (variable, module->variables) {
        size_t offset_bytes = (uintptr_t)start - (uintptr_t)variable->start;
        if (variable->start && offset_bytes < variable->bytes)
            return module->object.context == emu_context && bytes <= variable->bytes - offset_bytes;
    }
    return emu_is_global(start, bytes);
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hfunc, EMU_FUNCTION);
    int fitting = emu_threads_that_fit(hfunc);
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *pi = fitting < hfunc->launch_bound ? fitting : hfunc->launch_bound;
        break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *pi = hfunc->static_shared_bytes;
        break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        *pi = hfunc->max_dynamic_shared_bytes;
        break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        *pi = hfunc->local_bytes;
        break;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        *pi = hfunc->registers;
        break;
    default:
        EMU_MODELLED(false, "that attribute of a function");
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(hfunc, EMU_FUNCTION);
    if (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
        EMU_VALID(value >= -1 && value <= 100, "a carve-out of %d is not a percentage", value);
        return CUDA_SUCCESS;
    }
    EMU_MODELLED(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "setting that attribute of a function");
    EMU_VALID(value >= 0 && value <= emu_max_shared_bytes() - hfunc->static_shared_bytes,
              "%d dynamic and %d static bytes of shared memory are more than %d", value, hfunc->static_shared_bytes,
              emu_max_shared_bytes());
    hfunc->max_dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize)
{
    EMU_ENTER(EMU_CONTEXT);
    EMU_HANDLE(func, EMU_FUNCTION);
    EMU_VALID(paramIndex < func->parameter_count, "'%s' has %zu parameters", func->name, func->parameter_count);
    *paramOffset = func->parameters[paramIndex].offset_bytes;
    if (paramSize)
        *paramSize = func->parameters[paramIndex].bytes;
    return CUDA_SUCCESS;
}
