#include "base/exam.h"

static void put_exam_array(kj_text *wire, const kj_exam_array *array)
{
    kj_put_array(wire, &array->array);
    kj_put_int(wire, array->content);
    kj_put_int(wire, (int64_t)array->state);
    kj_put_string(wire, array->formula);
    kj_put_real(wire, array->absolute);
    kj_put_real(wire, array->relative);
    kj_put_int(wire, (int64_t)array->samples.count);
    KJ_EACH (sample, array->samples) {
        kj_put_int(wire, sample->offset);
        kj_put_int(wire, (int64_t)sample->bits);
    }
}

void kj_exam_write(kj_text *wire, const kj_exam *exam)
{
    size_t array_count = exam->cases.count ? exam->cases.items[0].arrays.count : 0;
    kj_put_int(wire, (int64_t)array_count);
    for (size_t i = 0; i < array_count; i++)
        kj_put_blob(wire, exam->given[i]);
    kj_put_int(wire, (int64_t)exam->cases.count);
    KJ_EACH (each, exam->cases) {
        kj_put_int(wire, (int64_t)each->scalars.count);
        KJ_EACH (scalar, each->scalars)
            kj_put_number(wire, *scalar);
        KJ_EACH (array, each->arrays)
            put_exam_array(wire, array);
    }
}

static kjit_status get_exam_array(kj_arena *arena, kj_reader *wire, kj_blob given, kj_exam_array *out)
{
    *out = (kj_exam_array){.array = kj_get_array(wire)};
    out->content = (kj_content)kj_get_below(wire, KJ_CONTENT_GIVEN + 1);
    out->state = (uint64_t)kj_get_int(wire);
    out->formula = kj_get_string(wire);
    out->absolute = kj_get_real(wire);
    out->relative = kj_get_real(wire);
    wire->failed |= out->content == KJ_CONTENT_GIVEN && given.bytes != out->array.bytes;
    for (size_t left = kj_get_below(wire, KJ_EXAM_SAMPLES + 1); left; left--) {
        kj_sample sample = {.offset = (int64_t)kj_get_below(wire, out->array.bytes / kj_dtype_bytes(out->array.dtype))};
        sample.bits = (uint64_t)kj_get_int(wire);
        KJ_NEED(KJ_PUSH(arena, &out->samples, sample));
    }
    return KJIT_OK;
}

kjit_status kj_exam_read(kj_arena *arena, kj_blob wire, kj_exam *out)
{
    kj_reader reader = {.rest = wire};
    size_t array_count = kj_get_below(&reader, KJ_MAX_BUFFERS + 1);
    *out = (kj_exam){0};
    for (size_t i = 0; i < array_count; i++)
        out->given[i] = kj_get_blob(&reader);
    for (size_t cases = kj_get_below(&reader, reader.rest.bytes); cases && !reader.failed; cases--) {
        kj_exam_case next = {0};
        for (size_t left = kj_get_below(&reader, KJ_MAX_VARIABLES + 1); left; left--)
            KJ_NEED(KJ_PUSH(arena, &next.scalars, kj_get_number(&reader)));
        for (size_t i = 0; i < array_count; i++) {
            kj_exam_array array;
            KJ_TRY(get_exam_array(arena, &reader, out->given[i], &array));
            KJ_NEED(KJ_PUSH(arena, &next.arrays, array));
        }
        KJ_NEED(KJ_PUSH(arena, &out->cases, next));
    }
    return reader.failed ? KJ_FAIL(KJIT_ERROR_STORE, "a winner's exam is damaged") : KJIT_OK;
}
