/* Compiles a cubin's source with g++, as tests/emulator/kernel/cuda.hpp explains, and loads it.
 * The libraries are kept in the build folder, under a hash of the preprocessed source and all else that shapes them. */
#include "base/file.h"
#include "base/hash.h"
#include "tests/emulator/driver/driver.h"
#include "tests/emulator/driver/elf_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const COMPILE_FLAGS[] = {
    "-std=c++17", "-Og", "-g1", "-w", "-pipe", "-fPIC", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off",
    "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-stack-protector", "-fno-gnu-unique",

    /* These make the calls that kernel/hooks.c answers. */
    "-fsanitize=thread,alignment", "--param=tsan-instrument-func-entry-exit=0", "--param=tsan-distinguish-volatile=1",
    "-fno-extern-tls-init", "-mtls-dialect=gnu"};

typedef struct build {
    kj_arena arena;
    const char *folder;
} build;

static const char *path_of(build *b, const char *folder, const char *name)
{
    const char *path = kj_format(&b->arena, "%s/%s", folder, name);
    EMU_NEED(path);
    return path;
}

static void add_words(build *b, kj_names *command, kj_names words)
{
    KJ_EACH (word, words)
        EMU_NEED(KJ_PUSH(&b->arena, command, *word));
}

#define ADD(b, command, ...) add_words(b, command, KJ_NAMES(((const char *[]){__VA_ARGS__})))

static CUresult read_file(build *b, const char *path, kj_blob *out)
{
    EMU_REQUIRE(kj_file_read(&b->arena, path, INT32_MAX, out) == KJIT_OK, CUDA_ERROR_OPERATING_SYSTEM, "%s",
                kjit_error());
    return CUDA_SUCCESS;
}

/* The source is its standard input, which keeps the temporary folder's name out of the hash. */
static CUresult run_compiler(build *b, kj_names arguments, const char *output)
{
    const char *source_path = path_of(b, b->folder, "kernel.cpp"), *log_path = path_of(b, b->folder, "log");
    kj_names command = {0};
    ADD(b, &command, HOST_COMPILER, "-o", path_of(b, b->folder, output));
    add_words(b, &command, arguments);
    ADD(b, &command, NULL);

    posix_spawn_file_actions_t actions;
    EMU_NEED(posix_spawn_file_actions_init(&actions) == 0);
    EMU_NEED(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, source_path, O_RDONLY, 0) == 0);
    EMU_NEED(posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path, O_WRONLY | O_CREAT, 0600) == 0);
    pid_t pid;
    int status = -1, error = posix_spawn(&pid, HOST_COMPILER, &actions, NULL, (char **)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    EMU_REQUIRE(!error, CUDA_ERROR_OPERATING_SYSTEM, "cannot start %s: %s", HOST_COMPILER, strerror(error));
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0)
        return CUDA_SUCCESS;

    kj_blob log;
    EMU_TRY(read_file(b, log_path, &log));
    fprintf(stderr, "emulated GPU: the source does not compile for the host:\n%s", (const char *)log.data);
    emu_explain(CUDA_ERROR_INVALID_SOURCE, "the source does not compile for the host: %s", (const char *)log.data);
    return CUDA_ERROR_INVALID_SOURCE;
}

/* ---- The three steps ---- */

static const char *next_string(const char *string)
{
    return strchr(string, 0) + 1;
}

/* What the compiler was asked, that gave a lowered name; null if there was nothing. */
static const char *expression_of(const char *attachment, const char *lowered)
{
    const char *at = next_string(attachment);
    while (*at)
        at = next_string(at);
    for (at++; *at; at = next_string(next_string(at)))
        if (kj_same(next_string(at), lowered))
            return at;
    return NULL;
}

static CUresult write_source(const char *path, CUmodule module, const char *attachment)
{
    FILE *file = fopen(path, "we");
    EMU_REQUIRE(file, CUDA_ERROR_OPERATING_SYSTEM, "cannot create %s: %s", path, strerror(errno));
    fprintf(file, "#include \"tests/emulator/kernel/cuda.hpp\"\n#line 1 \"kernel.cu\"\n%s\n", attachment);
    EMU_EACH_FUNCTION(function, module)
    {
        const char *expression = expression_of(attachment, function->name);
        if (expression || !kj_starts_with(function->name, "_Z"))
            fprintf(file, "EMU_ENTRY(%s, %s)\n", function->name, expression ? expression : function->name);
    }
    KJ_EACH (variable, module->variables) {
        const char *expression = expression_of(attachment, variable->name);
        if (expression)
            fprintf(file, "EMU_VARIABLE(%s, %s)\n", variable->name, expression);
    }
    EMU_REQUIRE(fclose(file) == 0, CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    return CUDA_SUCCESS;
}

static CUresult preprocess(build *b, CUmodule module, const char *attachment)
{
    EMU_TRY(write_source(path_of(b, b->folder, "kernel.cpp"), module, attachment));

    kj_names arguments = {0};
    const char *arch = kj_format(&b->arena, "-D__CUDA_ARCH__=%d0", emu_played->arch);
    ADD(b, &arguments, "-E", "-std=c++17", "-w", "-nostdinc", "-iquote", SOURCE_DIR, arch, "-x", "c++", "-");
    for (const char *option = next_string(attachment); *option; option = next_string(option))
        if (option[0] == '-' && option[1] && strchr("DUI", option[1]))
            ADD(b, &arguments, option);
    return run_compiler(b, arguments, "kernel.ii");
}

static CUresult compile(build *b)
{
    kj_names arguments = {0};
    add_words(b, &arguments, KJ_NAMES(COMPILE_FLAGS));
    ADD(b, &arguments, "-c", path_of(b, b->folder, "kernel.ii"));
    return run_compiler(b, arguments, "kernel.o");
}

/* An `extern __shared__` array, whatever its name, is a thread-local variable that the object leaves undefined. */
static CUresult link_library(build *b)
{
    const char *path = path_of(b, b->folder, "kernel.o");
    kj_blob object;
    EMU_TRY(read_file(b, path, &object));

    kj_names arguments = {0};
    ADD(b, &arguments, "-shared", "-Wl,-Bsymbolic-functions,--no-undefined", path, HOOKS_OBJECT, OWN_LIBRARY);
    emu_symbols symbols = emu_elf_symbols(object.data);
    KJ_EACH (symbol, symbols)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS && symbol->st_shndx == SHN_UNDEF)
            ADD(b, &arguments,
                kj_format(&b->arena, "-Wl,--defsym=%s=emu_dynamic_shared", symbols.names + symbol->st_name));
    ADD(b, &arguments, "-nostdlib", "-lm", "-lc", "-lgcc");
    return run_compiler(b, arguments, "kernel.so");
}

/* ---- The cache ---- */

static CUresult name_library(build *b, const char **out)
{
    kj_blob source, hooks;
    EMU_TRY(read_file(b, path_of(b, b->folder, "kernel.ii"), &source));
    EMU_TRY(read_file(b, HOOKS_OBJECT, &hooks));

    kj_hash hash = kj_hash_then(kj_hash_bytes(hooks.data, hooks.bytes), source.data);
    for (size_t i = 0; i < KJ_COUNT(COMPILE_FLAGS); i++)
        hash = kj_hash_then(hash, COMPILE_FLAGS[i]);
    *out = path_of(b, CACHE_DIR, kj_hash_to_hex(hash).text);
    return CUDA_SUCCESS;
}

static CUresult find_or_make_library(build *b, CUmodule module, const char *attachment, const char **path)
{
    EMU_TRY(preprocess(b, module, attachment));
    EMU_TRY(name_library(b, path));
    if (access(*path, R_OK) == 0)
        return CUDA_SUCCESS;
    EMU_TRY(compile(b));
    EMU_TRY(link_library(b));
    EMU_REQUIRE(rename(path_of(b, b->folder, "kernel.so"), *path) == 0, CUDA_ERROR_OPERATING_SYSTEM,
                "cannot create %s: %s", *path, strerror(errno));
    return CUDA_SUCCESS;
}

static void clean_up(build *b)
{
    static const char *const files[] = {"log", "kernel.cpp", "kernel.ii", "kernel.o", "kernel.so", ""};
    for (size_t i = 0; b->folder && i < KJ_COUNT(files); i++)
        remove(path_of(b, b->folder, files[i]));
    kj_arena_free(&b->arena);
}

/* ---- Loading ---- */

static emu_image describe_image(void *library)
{
    Dl_info info;
    EMU_NEED(dladdr(dlsym(library, "emu_hooks"), &info));
    const Elf64_Ehdr *file = info.dli_fbase;
    emu_image image = {.start = info.dli_fbase};
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(image.start + file->e_phoff);
    for (size_t i = 0; i < file->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD)
            image.end = image.start + segments[i].p_vaddr + segments[i].p_memsz;
        else if (segments[i].p_type == PT_TLS)
            image.static_shared_bytes = segments[i].p_memsz - 1; /* emu_dynamic_shared is the last byte */
    return image;
}

/* The loader would give two modules of one file the same variables. */
static CUresult copy_library(build *b, const char **path)
{
    kj_blob library;
    EMU_TRY(read_file(b, *path, &library));
    *path = path_of(b, b->folder, "kernel.so");
    FILE *file = fopen(*path, "we");
    EMU_REQUIRE(file, CUDA_ERROR_OPERATING_SYSTEM, "cannot create %s: %s", *path, strerror(errno));
    bool is_written = fwrite(library.data, 1, library.bytes, file) == library.bytes;
    EMU_REQUIRE(fclose(file) == 0 && is_written, CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s", *path);
    return CUDA_SUCCESS;
}

static bool names_a_variable(CUmodule module, const char *attachment)
{
    KJ_EACH (variable, module->variables)
        if (expression_of(attachment, variable->name))
            return true;
    return false;
}

CUresult emu_build_for_host(CUmodule module, const char *attachment)
{
    __attribute__((cleanup(clean_up))) build b = {0};
    mkdir(CACHE_DIR, 0777);
    b.folder = mkdtemp((char *)path_of(&b, CACHE_DIR, "build-XXXXXX"));
    EMU_REQUIRE(b.folder, CUDA_ERROR_OPERATING_SYSTEM, "cannot write in %s: %s", CACHE_DIR, strerror(errno));

    const char *path;
    EMU_TRY(find_or_make_library(&b, module, attachment, &path));
    if (names_a_variable(module, attachment))
        EMU_TRY(copy_library(&b, &path));
    void *library = module->object.library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EMU_REQUIRE(library, CUDA_ERROR_INVALID_SOURCE, "%s", dlerror());
    module->image = describe_image(library);
    EMU_EACH_FUNCTION(function, module)
    function->entry = (void (*)(void *const *))dlsym(library, kj_format(&b.arena, "emu_enter_%s", function->name));
    KJ_EACH (variable, module->variables) {
        void *(*find)(void) = (void *(*)(void))dlsym(library, kj_format(&b.arena, "emu_find_%s", variable->name));
        variable->start = find ? find() : NULL;
    }
    return CUDA_SUCCESS;
}
