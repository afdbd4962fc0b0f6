#include "bench/harness/workload.h"

#include "base/random.h"

#include <inttypes.h>
#include <math.h>

/* As an OpenCL buffer is aligned, so that no contender's vectors straddle more cache lines than another's. */
enum { ALIGN_BYTES = 128 };

static kjit_status add_array(kj_arena *arena, bench_workload *workload, bench_array array, int64_t count, void **out)
{
    array.bytes = (size_t)count * kj_dtype_bytes(workload->dtype);
    char *room = KJ_NEW(arena, char, array.bytes + ALIGN_BYTES);
    KJ_NEED(room);
    *out = array.data = room + -(uintptr_t)room % ALIGN_BYTES;
    KJ_NEED(KJ_PUSH(arena, &workload->arrays, array));
    return KJIT_OK;
}

static void set_value(const bench_workload *workload, void *array, int64_t index, double value)
{
    kj_dtype_narrow(workload->dtype, &value, 1, (char *)array + index * kj_dtype_bytes(workload->dtype));
}

double bench_value(const bench_workload *workload, const void *array, int64_t index)
{
    return workload->dtype == KJ_F64 ? ((const double *)array)[index] : ((const float *)array)[index];
}

kjit_status bench_add_input(kj_arena *arena, bench_workload *workload, const char *name, int64_t count, void **out)
{
    KJ_TRY(add_array(arena, workload, (bench_array){.name = name}, count, out));
    kj_random random = {workload->arrays.count};
    for (int64_t i = 0; i < count; i++)
        set_value(workload, *out, i, 2 * kj_random_unit(&random) - 1);
    return KJIT_OK;
}

kjit_status bench_add_output(kj_arena *arena, bench_workload *workload, const char *name, int64_t count, void **out)
{
    KJ_TRY(add_array(arena, workload, (bench_array){.name = name, .is_output = true}, count, out));
    for (int64_t i = 0; i < count; i++)
        set_value(workload, *out, i, NAN);
    return KJIT_OK;
}

kjit_status bench_read_key(kj_words words, const char *key, int64_t least, int64_t most, int64_t *out)
{
    const char *value = kj_words_find(words, key);
    if (!value || !kj_parse_int(value, out) || *out < least || *out > most)
        return KJ_BAD_INPUT("the spec must give '%s' a value from %" PRId64 " to %" PRId64, key, least, most);
    return KJIT_OK;
}
