/* NVRTC, except that each cubin carries its source. This library depends on the real one, so dlsym finds there the
 * functions that are not defined here. */
#include "runtime/cuda/nvrtc.h"
#include "tests/emulator/nvrtc/attachment.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define DECLARE(result, name, parameters) result name parameters;
KJ_NVRTC_FUNCTIONS(DECLARE)

#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen(REAL_NVRTC, RTLD_NOW | RTLD_NOLOAD), #name))

/* Kept beside the real handle, which the functions that are not wrapped must still be given. */
typedef struct note {
    struct note *next;
    void *program;
    kj_arena arena;
    kj_text attachment;
    kj_names expressions;
} note;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static note *notes;

static note **link_to(const void *program)
{
    note **link = &notes;
    while ((*link)->program != program)
        link = &(*link)->next;
    return link;
}

static note *note_of(const void *program)
{
    pthread_mutex_lock(&lock);
    note *found = *link_to(program);
    pthread_mutex_unlock(&lock);
    return found;
}

static kj_text *attachment_of(const void *program)
{
    return &note_of(program)->attachment;
}

static void attach(void *program, const char *string)
{
    kj_text_append(attachment_of(program), string, strlen(string) + 1);
}

nvrtcResult nvrtcCreateProgram(void **program, const char *source, const char *name, int header_count,
                               const char *const *headers, const char *const *header_names)
{
    nvrtcResult result = REAL(nvrtcCreateProgram)(program, source, name, header_count, headers, header_names);
    if (result != NVRTC_SUCCESS)
        return result;
    note *added = malloc(sizeof *added);
    if (!added)
        return NVRTC_ERROR_OUT_OF_MEMORY;

    pthread_mutex_lock(&lock);
    *added = (note){.next = notes, .program = *program, .attachment.arena = &added->arena};
    notes = added;
    pthread_mutex_unlock(&lock);
    attach(*program, source);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(void *program, const char *expression)
{
    note *own = note_of(program);
    const char *copy = kj_copy_text(&own->arena, expression);
    if (!copy || !KJ_PUSH(&own->arena, &own->expressions, copy))
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return REAL(nvrtcAddNameExpression)(program, expression);
}

nvrtcResult nvrtcCompileProgram(void *program, int count, const char *const *options)
{
    const char *stall = getenv("KJIT_EMULATED_STALL"), *source = kj_text_string(attachment_of(program));
    while (stall && source && strstr(source, stall))
        pause();

    nvrtcResult result = REAL(nvrtcCompileProgram)(program, count, options);
    if (result != NVRTC_SUCCESS)
        return result;

    for (int i = 0; i < count; i++)
        if (*options[i])
            attach(program, options[i]);
    attach(program, "");
    const note *own = note_of(program);
    KJ_EACH (expression, own->expressions) {
        const char *lowered;
        if ((result = REAL(nvrtcGetLoweredName)(program, *expression, &lowered)) != NVRTC_SUCCESS)
            return result;
        attach(program, *expression);
        attach(program, lowered);
    }
    attach(program, "");
    return own->attachment.failed ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(void *program, size_t *bytes)
{
    nvrtcResult result = REAL(nvrtcGetCUBINSize)(program, bytes);
    if (result == NVRTC_SUCCESS && *bytes)
        *bytes += attachment_of(program)->length;
    return result;
}

nvrtcResult nvrtcGetCUBIN(void *program, char *cubin)
{
    size_t bytes;
    nvrtcResult result = REAL(nvrtcGetCUBINSize)(program, &bytes);
    if (result != NVRTC_SUCCESS || !bytes)
        return result;
    result = REAL(nvrtcGetCUBIN)(program, cubin);

    const kj_text *attachment = attachment_of(program);
    uint32_t offset_bytes = (uint32_t)bytes;
    memcpy(cubin + EMU_ATTACHMENT_OFFSET_AT, &offset_bytes, sizeof offset_bytes);
    memcpy(cubin + offset_bytes, attachment->data, attachment->length);
    return result;
}

nvrtcResult nvrtcDestroyProgram(void **program)
{
    pthread_mutex_lock(&lock);
    note **link = link_to(*program), *removed = *link;
    *link = removed->next;
    pthread_mutex_unlock(&lock);
    kj_arena_free(&removed->arena);
    free(removed);
    return REAL(nvrtcDestroyProgram)(program);
}
