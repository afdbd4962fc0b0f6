/* Programs on the cpu: a recipe's source with an entry for each launch, compiled to a shared object and loaded from
 * memory. A binary is that object, and then a label. */
#include "runtime/cpu/common.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Loading an object runs none of it, so this is all that keeps one from a processor that would fault on it. */
typedef struct label {
    char abi[16], target[16];
} label;

/* ---- Entries ---- */

const char *kj_cpu_entry_name(kj_arena *arena, const kj_recipe *recipe, const kj_step *step)
{
    size_t place = 0;
    for (const kj_step *each = recipe->steps.items; each < step; each++)
        place += each->kind == KJ_STEP_LAUNCH;
    return kj_format(arena, "%s_%zu", step->kernel, place);
}

static void add_argument(kj_text *text, const kj_launch_arg *arg, size_t index)
{
    int bits = 8 * (int)kj_dtype_bytes(arg->dtype);
    if (arg->kind != KJ_ARG_SCALAR)
        kj_text_add(text, ", *(void *const *)&args[%zu]", index);
    else if (arg->dtype == KJ_F32 || arg->dtype == KJ_F64)
        kj_text_add(text, ", *(const %s *)&args[%zu]", bits == 32 ? "float" : "double", index);
    else
        kj_text_add(text, ", *(const __%sINT%d_TYPE__ *)&args[%zu]", *kj_dtype_name(arg->dtype) == 'i' ? "" : "U", bits,
                    index);
}

/* An error in it, such as the wrong number of arguments, is put at the launch's own line. */
static void add_entry(kj_text *text, const kj_step *step, const char *name)
{
    const char *colon = strrchr(step->where, ':');
    if (colon)
        kj_text_add(text, "#line %s \"%.*s\"\n", colon + 1, (int)(colon - step->where), step->where);
    kj_text_add(text,
                "__attribute__((visibility(\"default\"))) void %s(const unsigned long *args, long block, long end) { "
                "for (; block < end; block++) for (int thread = 0; thread < %" PRId64 "; thread++) "
                "(*%s)(block, thread",
                name, step->block[0], step->kernel);
    for (size_t i = 0; i < step->args.count; i++)
        add_argument(text, &step->args.items[i], i);
    kj_text_add(text, "); }\n");
}

/* Each kernel gains two parameters in front, which the dialect's block_id() and thread_id() stand for. */
static kjit_status complete_source(kj_arena *arena, const kj_recipe *recipe, const char **out)
{
    kj_text text = {.arena = arena};
    KJ_EACH (step, recipe->steps)
        if (step->kind == KJ_STEP_LAUNCH)
            kj_text_add(&text, "#define %s(...) %s(long kj_block, int kj_thread, __VA_ARGS__)\n", step->kernel,
                        step->kernel);
    kj_text_add(&text, "#line 1\n%s\n", recipe->source);
    KJ_EACH (step, recipe->steps) {
        if (step->kind != KJ_STEP_LAUNCH)
            continue;
        const char *name;
        KJ_NEED(name = kj_cpu_entry_name(arena, recipe, step));
        add_entry(&text, step, name);
    }
    KJ_NEED(*out = kj_text_string(&text));
    return KJIT_OK;
}

/* ---- Binaries ---- */

static kjit_status compile(kj_arena *arena, const kj_cpu *cpu, const kj_recipe *recipe, kj_blob *out)
{
    if (cpu->why_no_compiler)
        return KJ_FAIL(KJIT_ERROR_UNAVAILABLE, "%s", cpu->why_no_compiler);
    const char *source, *options;
    kj_blob object;
    KJ_TRY(complete_source(arena, recipe, &source));
    KJ_NEED(options = kj_format(arena, KJ_CPU_OPTIONS " %s", cpu->target->options));
    KJ_TRY(kj_cpu_compile(arena, &cpu->compiler, options, recipe, source, &object));

    label tag = {.abi = KJ_CPU_ABI};
    snprintf(tag.target, sizeof tag.target, "%s", cpu->target->name);
    kj_text binary = {.arena = arena};
    kj_text_append(&binary, object.data, object.bytes);
    kj_text_append(&binary, &tag, sizeof tag);
    KJ_NEED(kj_text_string(&binary));
    *out = (kj_blob){binary.data, binary.length};
    return KJIT_OK;
}

static kjit_status check_label(const kj_cpu *cpu, kj_blob binary)
{
    label tag = {0};
    if (kj_is_whole_elf(binary))
        memcpy(&tag, (const char *)binary.data + binary.bytes - sizeof tag, sizeof tag);
    if (strncmp(tag.abi, KJ_CPU_ABI, sizeof tag.abi) != 0 || tag.target[sizeof tag.target - 1])
        return KJ_FAIL(KJIT_ERROR_DEVICE, "the binary was not made by this version of the cpu backend");
    if (!kj_cpu_target_covers(cpu->target, tag.target))
        return KJ_FAIL(KJIT_ERROR_DEVICE, "the binary is for %s, and this device is %s", tag.target, cpu->target->name);
    return KJIT_OK;
}

/* dlopen takes a path that it has seen for the object that it loaded then, and descriptors are reused. So the file's
 * inode number is spelt into the path, in steps that lead nowhere. A debugger would take `self` for itself. */
static const char *unique_path(kj_arena *arena, int file)
{
    char process[24] = "self";
    struct stat status = {0};
    ssize_t length = readlink("/proc/self", process, sizeof process - 1);
    fstat(file, &status);

    kj_text path = {.arena = arena};
    kj_text_add(&path, "/proc/%.*s/fd/", (int)length, process);
    for (ino_t bits = status.st_ino; bits; bits /= 2)
        kj_text_append(&path, bits % 2 ? "./" : "//", 2);
    kj_text_add(&path, "%d", file);
    return kj_text_string(&path);
}

kjit_status kj_cpu_load(kj_program *program, const kj_blob *binary)
{
    KJ_SCRATCH(scratch);
    const kj_cpu *cpu = program->device->context;
    kj_blob image = binary ? *binary : (kj_blob){0};
    KJ_TRY(binary ? check_label(cpu, image) : compile(&scratch, cpu, program->recipe, &image));
    KJ_NEED(program->image.data = kj_copy(&program->arena, image.data, image.bytes));
    program->image.bytes = image.bytes;

    KJ_DESCRIPTOR(file);
    const char *path;
    KJ_TRY(kj_memory_file(image, &file));
    KJ_NEED(path = unique_path(&scratch, file));
    if (!(program->module = dlopen(path, RTLD_NOW | RTLD_LOCAL))) {
        const char *why = dlerror();
        return KJ_FAIL(KJIT_ERROR_DEVICE, "cannot load the compiled kernel%s",
                       kj_starts_with(why, path) ? why + strlen(path) : why);
    }
    return KJIT_OK;
}

kjit_status kj_cpu_binary(kj_program *program, kj_arena *arena, kj_blob *out)
{
    KJ_NEED(out->data = kj_copy(arena, program->image.data, program->image.bytes));
    out->bytes = program->image.bytes;
    return KJIT_OK;
}

void kj_cpu_unload(kj_program *program)
{
    if (program->module)
        dlclose(program->module);
}
