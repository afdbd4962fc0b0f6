#include "tests/codegen/fixture.h"

#include "base/file.h"

#include <inttypes.h>

#define GPU .has_f64 = true, .units = 20, .max_block = 256, .max_shared_bytes = 49152, .vector_bytes = 16

const kj_facts opencl_gpu = {.backend = "opencl", .language = KJ_OPENCL, .cache_bytes = 1 << 22, GPU};
const kj_facts cuda_gpu = {.backend = "cuda", .language = KJ_CUDA, .arch = 90, .cache_bytes = 1 << 25, GPU};
const kj_facts opencl_cpu = {.backend = "opencl",
                             .language = KJ_OPENCL,
                             .is_cpu = true,
                             .has_f64 = true,
                             .units = 4,
                             .max_block = 4096,
                             .max_shared_bytes = 1 << 20,
                             .vector_bytes = 32,
                             .cache_bytes = 1 << 23};

kjit_status try_build(const char *spec, const kj_facts *facts, built *out)
{
    kj_config config;
    KJ_TRY(kj_problem_parse(arena, spec, &out->problem));
    KJ_TRY(kj_problem_space(arena, out->problem, facts, &out->space));
    KJ_TRY(kj_space_default(&out->space, 0, &config));
    out->config = kj_config_text(arena, &out->space, &config);
    return kj_generate(arena, out->problem, facts, &out->space, &config, &out->recipe);
}

built build(const char *spec, const kj_facts *facts)
{
    built result;
    assert_ok(try_build(spec, facts, &result));
    return result;
}

kjit_status try_build_text(const char *text, const char *keys, built *out)
{
    write_text("t.cl", text);
    return try_build(kj_format(arena, "t.cl %s", keys), &opencl_gpu, out);
}

built build_text(const char *text, const char *keys)
{
    built result;
    assert_ok(try_build_text(text, keys, &result));
    return result;
}

const char *copy_saxpy(void)
{
    kj_blob text;
    assert_ok(kj_file_read(arena, SOURCE_DIR "/examples/saxpy.cl", KJ_MAX_TEMPLATE_BYTES, &text));
    write_text("saxpy.cl", text.data);
    return text.data;
}

size_t count_valid(const kj_space *space, size_t subspace)
{
    return (size_t)kj_space_count(space, subspace).valid;
}

static void add_launch(kj_text *text, const kj_recipe *recipe, const kj_step *step)
{
    kj_text_add(text, "%s(", step->kernel);
    KJ_EACH (arg, step->args) {
        kj_text_add(text, "%s", arg == step->args.items ? "" : ", ");
        if (arg->kind == KJ_ARG_BUFFER)
            kj_text_add(text, "%s + ", recipe->buffers.items[arg->buffer].name);
        else
            kj_text_add(text, "%s(", arg->kind == KJ_ARG_LOCAL ? "local" : kj_dtype_name(arg->dtype));
        kj_text_add_expr(text, arg->value);
        kj_text_add(text, "%s", arg->kind == KJ_ARG_BUFFER ? "" : ")");
    }
    for (size_t axis = 0; axis < 3; axis++) {
        kj_text_add(text, "%s", axis ? ", " : ") grid(");
        kj_text_add_expr(text, step->grid[axis]);
    }
    kj_text_add(text, ") block(%" PRId64 ", %" PRId64 ", %" PRId64 ") shared(%" PRId64 ")", step->block[0],
                step->block[1], step->block[2], step->shared_bytes);
}

const char *steps_text(const kj_recipe *recipe)
{
    kj_text text = {.arena = arena};
    KJ_EACH (step, recipe->steps) {
        kj_text_add(&text, "%s", text.length ? "; " : "");
        if (step->kind == KJ_STEP_ZERO)
            kj_text_add(&text, "zero %s", recipe->buffers.items[step->buffer].name);
        else
            add_launch(&text, recipe, step);
    }
    return kj_text_string(&text);
}

const char *code_text(const kj_recipe *recipe)
{
    kj_text text = {.arena = arena};
    for (const char *line = recipe->source, *end; (end = strchr(line, '\n')); line = end + 1)
        if (end > line && !kj_starts_with(line, "#line "))
            kj_text_append(&text, line, (size_t)(end + 1 - line));
    return kj_text_string(&text);
}
