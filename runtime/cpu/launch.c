/* Launches on the cpu. A small kernel takes nanoseconds, so what is plain about a launch is not evaluated again. */
#include "runtime/launch.h"
#include "runtime/cpu/common.h"

#include <dlfcn.h>
#include <float.h>
#include <math.h>

typedef struct kernel {
    kj_pool_kernel shared;
    bool is_plain; /* the grid is constant, and each argument is constant or else a variable by itself */
} kernel;

static kjit_status refuse_gpu_features(const kj_step *step)
{
    bool has_any = step->shared_bytes || step->cluster[0];
    KJ_EACH (arg, step->args)
        has_any |= arg->kind == KJ_ARG_LOCAL || arg->kind == KJ_ARG_TENSOR_MAP;
    return has_any ? KJ_BAD_INPUT("device 'cpu' has no shared memory, clusters or tensor maps") : KJIT_OK;
}

static bool is_plain(const kj_step *step)
{
    KJ_EACH (arg, step->args)
        if (!kj_is_constant(arg->value) && (arg->kind != KJ_ARG_SCALAR || arg->value->kind != KJ_EXPR_SLOT))
            return false;
    return kj_is_constant(step->grid[0]) && kj_is_constant(step->grid[1]) && kj_is_constant(step->grid[2]);
}

kjit_status kj_cpu_find_kernel(kj_program *program, kj_launch *launch, kj_kernel_limits *out)
{
    const kj_cpu *cpu = program->device->context;
    const kj_step *step = launch->step;
    const char *name;
    kernel *self;
    KJ_TRY(refuse_gpu_features(step));
    KJ_NEED(name = kj_cpu_entry_name(&program->arena, program->recipe, step));
    KJ_NEED(launch->kernel = self = KJ_NEW(&program->arena, kernel, 1));
    if (!(self->shared.entry = (kj_cpu_entry *)dlsym(program->module, name)))
        return KJ_BAD_INPUT("unknown kernel '%s': the binary has no such launch", step->kernel);
    self->is_plain = is_plain(step);
    out->max_block = program->device->facts.max_block;

    if (launch->grid[0] > 1 || !kj_is_constant(step->grid[0]))
        kj_pool_start(cpu->pool);
    return KJIT_OK;
}

/* False for a value that does not fit. */
static bool store_scalar(kj_value value, kj_dtype dtype, kj_cpu_word *out)
{
    double real = value.kind == KJ_REAL ? value.real : (double)value.integer;
    if (dtype == KJ_F32 && fabs(real) <= FLT_MAX)
        memcpy(out, &(float){(float)real}, sizeof(float));
    else if (dtype == KJ_F64)
        memcpy(out, &real, sizeof real);
    else
        return kj_value_store(value, dtype, out) == KJIT_OK;
    return true;
}

static bool bind_plainly(const kj_launch *launch, const kj_bindings *bindings, kj_cpu_word *words)
{
    const kj_launch_arg *args = launch->step->args.items;
    for (size_t i = 0, count = launch->step->args.count; i < count; i++) {
        if (args[i].kind == KJ_ARG_BUFFER)
            words[i] = (uintptr_t)kj_host_pointer(bindings->buffers[args[i].buffer]) + launch->operands[i].bytes;
        else if (kj_is_constant(args[i].value))
            words[i] = launch->operands[i].bits;
        else if (!store_scalar(bindings->variables[args[i].value->slot], args[i].dtype, &words[i]))
            return false;
    }
    return true;
}

/* On a copy, since other threads may be running the same launch. */
static kjit_status bind_in_full(const kj_program *program, const kj_launch *launch, const kj_bindings *bindings,
                                kj_cpu_word *words, size_t *blocks)
{
    const kj_step *step = launch->step;
    kj_operand operands[KJ_MAX_LAUNCH_ARGS];
    kj_launch own = *launch;
    own.operands = memcpy(operands, launch->operands, step->args.count * sizeof *operands);
    KJ_TRY(kj_launch_bind(program, &own, bindings));
    for (size_t i = 0; i < step->args.count; i++)
        words[i] = step->args.items[i].kind == KJ_ARG_BUFFER ? (uintptr_t)kj_host_pointer(operands[i].memory)
                                                             : operands[i].bits;
    *blocks = kj_launch_is_empty(&own) ? 0 : own.grid[0];
    return KJIT_OK;
}

kjit_status kj_cpu_run(const kj_program *program, const kj_launch *launch, const kj_bindings *bindings)
{
    const kj_cpu *cpu = program->device->context;
    kernel *self = launch->kernel;
    _Alignas(64) kj_cpu_word words[KJ_MAX_LAUNCH_ARGS];
    size_t blocks = launch->grid[0];
    if (!self->is_plain || kj_launch_is_empty(launch) || !bind_plainly(launch, bindings, words))
        KJ_TRY(bind_in_full(program, launch, bindings, words, &blocks));
    return blocks ? kj_pool_run(cpu->pool, &self->shared, words, (int64_t)blocks) : KJIT_OK;
}
