#include "tests/conformance/variants.h"

#include "base/file.h"
#include "codegen/op.h"
#include "tests/conformance/harness/check.h"

#include <stdlib.h>

typedef struct variant {
    const char *op, *name;
} variant;

typedef KJ_LIST(variant) variants;

static kjit_status list_variants(kj_arena *memory, variants *out)
{
    kj_names ops;
    KJ_TRY(kj_builtin_ops(memory, &ops));
    KJ_EACH (name, ops) {
        const kj_op *op;
        KJ_TRY(kj_op_load(memory, *name, &op));
        KJ_EACH (each, op->variants)
            KJ_NEED(KJ_PUSH(memory, out, (variant){*name, each->name}));
    }
    return KJIT_OK;
}

int count_variants(void)
{
    KJ_SCRATCH(scratch);
    variants all = {0};
    return list_variants(&scratch, &all) == KJIT_OK ? (int)all.count : 1; /* so that one test says what is wrong */
}

/* Stated here and not taken from the templates, so that a variant can't pass by declining everything. */
static bool must_run(const char *name, const char *device_kind)
{
    static const struct {
        const char *variants, *device_kinds;
    } limited[] = {
        {" packed skinny direct spans rows columns pixels planes depthwise_pixels depthwise_planes ", "opencl cpu"},
        {" slices panels tiles ", "opencl cpu"},
        {" tiled threads teams strips depthwise_threads merge ell ", "opencl sm_75 sm_80 sm_90"},
        {" mma flow ", "sm_75 sm_80 sm_90"},
        {" wgmma ", "sm_90"},
    };
    for (size_t i = 0; i < KJ_COUNT(limited); i++)
        if (strstr(limited[i].variants, kj_format(arena, " %s ", name)))
            return strstr(limited[i].device_kinds, device_kind);
    return true;
}

void assert_conforms(int index, cases share, const char *launcher, const char *options, const char *device_kind)
{
    variants all = {0};
    assert_ok(list_variants(arena, &all));
    if (!all.items)
        abort();
    variant chosen = all.items[index];
    bool is_gemm = kj_same(chosen.op, "gemm");
    int count = is_gemm ? share.of_gemm : share.of_others;
    if (!count || !must_run(chosen.name, device_kind))
        return;

    /* Variants share fragments, so each starts at a case of its own. */
    int first = share.first + (is_gemm ? 0 : 7 * index);
    const char *command = kj_format(arena, "%s '%s/kjit-conformance' op=%s variant=%s first=%d cases=%d %s > all 2>&1",
                                    launcher, BUILD_DIR, chosen.op, chosen.name, first, count, options);
    if (system(command) == 0)
        return;
    kj_blob faults;
    ck_assert_int_eq(system("grep -v ': ok$' all > faults"), 0);
    assert_ok(kj_file_read(arena, "faults", 1 << 24, &faults));
    ck_abort_msg("%s\n%.3000s", command, (const char *)faults.data);
}

void assert_pins_conform(const char *device, const char *op, const char *keys, int seed)
{
    const kj_op *loaded;
    kj_space space;
    kj_config config;
    kj_recipe recipe;
    check it = {.model = model_find(op), .recipe = &recipe, .seed = (uint64_t)seed};
    assert_ok(kj_words_split(arena, keys, &it.keys));
    assert_ok(kj_device_open(device, &it.device));
    assert_ok(kj_op_load(arena, op, &loaded));
    assert_ok(kj_problem_of(arena, loaded, it.keys, (kj_sightings){0}, &it.problem));
    assert_ok(kj_problem_space(arena, it.problem, kj_device_facts(it.device), &space));
    assert_ok(kj_space_default(&space, 0, &config));
    assert_ok(kj_generate(arena, it.problem, kj_device_facts(it.device), &space, &config, &recipe));
    assert_ok(check_recipe(&it));
    kj_device_close(it.device);
}
