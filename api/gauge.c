#include "api/gauge.h"

#include "base/clock.h"
#include "codegen/embedded.h"
#include "codegen/generate.h"
#include "tuner/fill.h"
#include "tuner/measure.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum { RUN_MS = 2, BUDGET_MS = 20, MAX_STEPS = 1 << 24 };

/* The scalars of templates/ceilings/, in their order. */
enum { STEPS, PATTERN, HOP };
enum { PATTERN_COUNT = 3, ROUND_VECTORS = 12, GPU_VECTOR_BYTES = 16 };

const char *kj_unit_name(kj_unit unit)
{
    return (const char *[]){[KJ_FMA] = "fma", [KJ_MMA] = "mma", [KJ_WGMMA] = "wgmma"}[unit];
}

/* ---- A kernel of templates/ceilings/, ready to run ---- */

typedef struct probe {
    kj_device *device;
    kj_arena arena;
    const kj_problem *problem;
    kj_recipe recipe;
    kj_program *program;
    kj_bindings bindings;
} probe;

#define PROBE(name, its_device) __attribute__((cleanup(close_probe))) probe name = {.device = (its_device)}

static void close_probe(probe *self)
{
    kj_program_free(self->program);
    for (size_t i = 0; i < KJ_MAX_BUFFERS; i++)
        kj_device_release(self->device, self->bindings.buffers[i]);
    kj_arena_free(&self->arena);
}

static int64_t threads_of(const kj_facts *facts)
{
    return facts->is_cpu ? 1 : MIN(256, facts->max_block);
}

static kjit_status load_op(kj_arena *arena, const kj_facts *facts, const char *kernel, const kj_op **out)
{
    static const char *const dialects[] = {[KJ_OPENCL] = "opencl", [KJ_CUDA] = "cuda", [KJ_C] = "c"};
    bool is_wgmma = kj_same(kernel, "wgmma"), is_tensor = is_wgmma || kj_same(kernel, "mma");
    const struct {
        const char *folder, *name;
        bool is_needed;
    } parts[] = {
        {"ceilings", "signature", true}, {"dialect", dialects[facts->language], true},
        {"dialect", "sm75", is_tensor},  {"dialect", "sm80", is_tensor && facts->arch >= 80},
        {"dialect", "sm90", is_wgmma},   {"dialect", "wgmma", is_wgmma},
        {"dialect", "streaming", true},  {"ceilings", kernel, true},
    };
    kj_text text = {.arena = arena};
    for (size_t i = 0; i < KJ_COUNT(parts); i++) {
        const char *path;
        kj_blob part;
        KJ_NEED(path = kj_format(arena, "%s/%s.kjh", parts[i].folder, parts[i].name));
        KJ_TRY(kj_embedded_find(path, &part));
        kj_text_append(&text, part.data, parts[i].is_needed ? part.bytes : 0);
    }
    KJ_NEED(kj_text_string(&text));
    KJ_TRY(kj_op_parse(arena, "ceiling.cl", text.data, out));

    kj_op *op;
    KJ_NEED(*out = op = kj_copy(arena, *out, sizeof *op));
    op->language = facts->language;
    return KJIT_OK;
}

/* Arithmetic on zeros draws less power, and so runs at a higher clock than real work does. */
static kjit_status provide_array(probe *self, const kj_array *array, kj_ptr *out)
{
    KJ_TRY(kj_device_alloc(self->device, array->bytes, out));
    if (array->role != KJ_IN)
        return kj_device_fill(self->device, *out, 2, array->bytes);
    void *values;
    KJ_NEED(values = kj_alloc(&self->arena, array->bytes, 1));
    kj_fill_random(array, 0, values);
    return kj_device_write(self->device, *out, values, array->bytes);
}

static kjit_status open_probe(probe *self, const char *kernel, const char *dtype, int64_t blocks, int64_t rounds)
{
    const kj_facts *facts = kj_device_facts(self->device);
    kj_arena *arena = &self->arena;
    const char *keys =
        kj_format(arena, "dtype=%s blocks=%" PRId64 " threads=%" PRId64 " width=%" PRId64 " rounds=%" PRId64, dtype,
                  blocks, threads_of(facts), facts->is_cpu ? facts->vector_bytes : 0, rounds);
    const kj_op *op;
    kj_words words = {0};
    KJ_NEED(keys);
    KJ_TRY(kj_words_split(arena, keys, &words));
    KJ_TRY(load_op(arena, facts, kernel, &op));
    KJ_TRY(kj_problem_of(arena, op, words, (kj_sightings){0}, &self->problem));
    KJ_TRY(kj_generate_reference(arena, self->problem, facts, 1, &self->recipe, &(bool){false}));
    KJ_TRY(kj_program_build(self->device, &self->recipe, &self->program));

    for (size_t i = 0; i < self->problem->arguments.count; i++)
        KJ_TRY(provide_array(self, &self->problem->arguments.items[i].array, &self->bindings.buffers[i]));
    for (size_t i = 0; i < self->problem->scalars.count; i++)
        self->bindings.variables[i] = self->problem->scalars.items[i].value;
    KJ_TRY(kj_program_run(self->program, &self->bindings, NULL));
    return kj_device_wait(self->device, NULL);
}

static kjit_status time_fastest(probe *self, int64_t steps, double budget_ms, double *out_ms)
{
    kj_timing timing;
    self->bindings.variables[STEPS] = kj_int(steps);
    KJ_TRY(kj_measure(self->device, self->program, &self->bindings, &(kj_rotation){0}, budget_ms, 0, &timing));
    *out_ms = timing.min_ms;
    return KJIT_OK;
}

/* Adds steps until the launch hardly counts. */
static kjit_status time_step(probe *self, int64_t max_steps, double *out_ms)
{
    int64_t steps = 1;
    for (; steps < max_steps; steps *= 4) {
        KJ_TRY(time_fastest(self, steps, 0, out_ms));
        if (*out_ms >= RUN_MS)
            break;
    }
    KJ_TRY(time_fastest(self, steps, BUDGET_MS, out_ms));
    *out_ms /= (double)steps;
    return KJIT_OK;
}

/* ---- Figures ---- */

kjit_status kj_gauge_compute(kj_device *device, kj_arithmetic arithmetic, double *out_flops_per_ms)
{
    PROBE(self, device);
    int64_t blocks_per_unit = arithmetic.unit == KJ_WGMMA ? 1 : 4;
    double ms;
    KJ_TRY(open_probe(&self, kj_unit_name(arithmetic.unit), arithmetic.dtype,
                      blocks_per_unit * kj_device_facts(device)->units, 1));
    KJ_TRY(time_step(&self, MAX_STEPS, &ms));
    *out_flops_per_ms = self.problem->flops / ms;
    return KJIT_OK;
}

kjit_status kj_gauge_bandwidth(kj_device *device, size_t bytes, double *out_bytes_per_ms)
{
    const kj_facts *facts = kj_device_facts(device);
    int64_t round_bytes = ROUND_VECTORS * threads_of(facts) * (facts->is_cpu ? facts->vector_bytes : GPU_VECTOR_BYTES);
    int64_t rounds = MAX(1, (int64_t)bytes / round_bytes), blocks = facts->is_cpu ? facts->units : rounds;
    PROBE(self, device);
    KJ_TRY(open_probe(&self, "stream", "i32", blocks, MAX(1, rounds / blocks)));
    self.bindings.variables[HOP] = kj_int(!facts->is_cpu);

    /* On a GPU, a second step would find its slice in the cache. */
    bool may_repeat = facts->is_cpu || (int64_t)bytes <= facts->cache_bytes;
    *out_bytes_per_ms = 0;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        double ms;
        self.bindings.variables[PATTERN] = kj_int(pattern);
        KJ_TRY(time_step(&self, may_repeat ? MAX_STEPS : 1, &ms));
        *out_bytes_per_ms = fmax(*out_bytes_per_ms, self.problem->bytes / ms);
    }
    return KJIT_OK;
}

kjit_status kj_gauge_launch(kj_device *device, double *out_ms)
{
    PROBE(self, device);
    KJ_TRY(open_probe(&self, kj_unit_name(KJ_FMA), "f32", 1, 1));
    return time_fastest(&self, 0, BUDGET_MS, out_ms);
}

kjit_status kj_gauge_transfer(kj_device *device, bool is_upload, size_t bytes, double *out_ms)
{
    enum { TRIES = 4 };
    PROBE(self, device);
    kj_ptr *memory = &self.bindings.buffers[0];
    void *host;
    KJ_NEED(host = kj_alloc(&self.arena, bytes, 1));
    memset(host, 1, bytes);
    KJ_TRY(kj_device_alloc(device, bytes, memory));
    KJ_TRY(kj_device_write(device, *memory, host, bytes));

    *out_ms = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double start_ms = kj_now_ms();
        KJ_TRY(is_upload ? kj_device_write(device, *memory, host, bytes)
                         : kj_device_read(device, host, *memory, bytes));
        *out_ms = fmin(*out_ms, kj_now_ms() - start_ms);
    }
    return KJIT_OK;
}
