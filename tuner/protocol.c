#include "tuner/protocol.h"

static kjit_status send_wire(const kj_channel *channel, const kj_text *wire)
{
    KJ_NEED(!wire->failed);
    return kj_channel_send(channel, (kj_blob){wire->data, wire->length});
}

static kjit_status finish_reading(const kj_reader *wire)
{
    return wire->failed ? KJ_FAIL(KJIT_ERROR_SYSTEM, "a message between tuner and worker is malformed") : KJIT_OK;
}

static void put_fill(kj_text *wire, kj_fill fill)
{
    kj_put_string(wire, fill.formula ? fill.formula : "");
    kj_put_string(wire, fill.formula ? fill.where : "");
}

static kj_fill get_fill(kj_reader *wire)
{
    const char *formula = kj_get_string(wire);
    return (kj_fill){*formula ? formula : NULL, kj_get_string(wire)};
}

static void put_margin(kj_text *wire, kj_margin margin)
{
    kj_put_int(wire, margin.is_stated);
    kj_put_real(wire, margin.absolute);
    kj_put_real(wire, margin.relative);
}

static kj_margin get_margin(kj_reader *wire)
{
    kj_margin margin = {.is_stated = kj_get_int(wire)};
    margin.absolute = kj_get_real(wire);
    margin.relative = kj_get_real(wire);
    return margin;
}

static void put_case(kj_text *wire, const kj_setup *setup, const kj_case *values)
{
    for (size_t i = 0; i < setup->scalar_count; i++)
        kj_put_number(wire, values->scalars[i]);
    for (size_t i = 0; i < setup->array_count; i++)
        kj_put_int(wire, values->is_read[i]);
    kj_put_int(wire, values->is_smaller);
    for (size_t i = 0; values->is_smaller && i < setup->array_count; i++) {
        kj_put_array(wire, &values->arrays[i]);
        put_fill(wire, values->fills[i]);
    }
}

static void get_case(kj_reader *wire, const kj_setup *setup, kj_case *out)
{
    for (size_t i = 0; i < setup->scalar_count; i++)
        out->scalars[i] = kj_get_number(wire);
    for (size_t i = 0; i < setup->array_count; i++)
        out->is_read[i] = kj_get_int(wire);
    out->is_smaller = kj_get_int(wire);
    for (size_t i = 0; out->is_smaller && i < setup->array_count; i++) {
        out->arrays[i] = kj_get_array(wire);
        out->fills[i] = get_fill(wire);
    }
}

void kj_setup_write(kj_text *wire, const kj_setup *setup)
{
    kj_put_string(wire, setup->device);
    kj_put_int(wire, setup->units);
    kj_put_int(wire, setup->is_cpu);
    kj_put_int(wire, setup->is_cache_warm);
    kj_put_int(wire, (int64_t)setup->seed);
    kj_put_real(wire, setup->tolerance);
    kj_put_int(wire, (int64_t)setup->skew_bytes);
    kj_put_int(wire, (int64_t)setup->array_count);
    kj_put_int(wire, (int64_t)setup->scalar_count);
    kj_put_int(wire, (int64_t)setup->case_count);
    for (size_t i = 0; i < setup->array_count; i++) {
        kj_put_array(wire, &setup->arrays[i]);
        put_fill(wire, setup->fills[i]);
        kj_put_int(wire, setup->is_given[i]);
        put_margin(wire, setup->margins[i]);
    }
    for (size_t i = 0; i < setup->case_count; i++)
        put_case(wire, setup, &setup->cases[i]);
}

kjit_status kj_setup_read(kj_reader *wire, kj_setup *out)
{
    out->device = kj_get_string(wire);
    out->units = kj_get_int(wire);
    out->is_cpu = kj_get_int(wire);
    out->is_cache_warm = kj_get_int(wire);
    out->seed = (uint64_t)kj_get_int(wire);
    out->tolerance = kj_get_real(wire);
    out->skew_bytes = (size_t)kj_get_int(wire);
    out->array_count = kj_get_below(wire, KJ_MAX_BUFFERS + 1);
    out->scalar_count = kj_get_below(wire, KJ_MAX_VARIABLES + 1);
    out->case_count = kj_get_below(wire, KJ_MAX_CASES + 1);
    for (size_t i = 0; i < out->array_count; i++) {
        out->arrays[i] = kj_get_array(wire);
        out->fills[i] = get_fill(wire);
        out->is_given[i] = kj_get_int(wire);
        out->margins[i] = get_margin(wire);
    }
    for (size_t i = 0; i < out->case_count; i++)
        get_case(wire, out, &out->cases[i]);
    return finish_reading(wire);
}

kjit_status kj_greeting_send(const kj_channel *channel, int64_t protocol, const char *version)
{
    KJ_SCRATCH(scratch);
    kj_text wire = {.arena = &scratch};
    kj_put_int(&wire, protocol);
    kj_put_string(&wire, version);
    return send_wire(channel, &wire);
}

kjit_status kj_greeting_receive(const kj_channel *channel, kj_arena *arena, int64_t *protocol, const char **version)
{
    kj_reader wire = {0};
    KJ_TRY(kj_channel_receive(channel, arena, &wire.rest));
    *protocol = kj_get_int(&wire);
    *version = kj_get_string(&wire);
    return finish_reading(&wire);
}

/* The payload may be a large array, so it goes from where it lies, as a message of its own. */
kjit_status kj_order_send(const kj_channel *channel, const kj_order *order)
{
    KJ_SCRATCH(scratch);
    kj_text wire = {.arena = &scratch};
    kj_put_int(&wire, order->kind);
    kj_put_int(&wire, order->program);
    kj_put_int(&wire, order->twin);
    kj_put_int(&wire, (int64_t)order->index);
    kj_put_int(&wire, order->is_sample);
    kj_put_real(&wire, order->budget_ms);
    kj_put_real(&wire, order->limit_ms);
    KJ_TRY(send_wire(channel, &wire));
    return kj_channel_send(channel, order->payload);
}

kjit_status kj_order_receive(const kj_channel *channel, kj_arena *arena, kj_order *out)
{
    kj_reader wire = {0};
    KJ_TRY(kj_channel_receive(channel, arena, &wire.rest));
    out->kind = kj_get_below(&wire, KJ_ORDER_DROP + 1);
    out->program = kj_get_int(&wire);
    out->twin = kj_get_int(&wire);
    bool is_for_array = out->kind == KJ_ORDER_INPUT || out->kind == KJ_ORDER_EXPECT;
    out->index = kj_get_below(&wire, is_for_array ? KJ_MAX_BUFFERS : KJ_MAX_CASES);
    out->is_sample = kj_get_int(&wire);
    out->budget_ms = kj_get_real(&wire);
    out->limit_ms = kj_get_real(&wire);
    KJ_TRY(finish_reading(&wire));
    return kj_channel_receive(channel, arena, &out->payload);
}

static void put_usage(kj_text *wire, const kj_usage *usage)
{
    kj_put_string(wire, usage->kernel);
    kj_put_int(wire, usage->registers);
    kj_put_int(wire, usage->local_bytes);
    kj_put_int(wire, usage->threads);
    kj_put_int(wire, usage->shared_bytes);
    kj_put_int(wire, usage->resident_blocks);
}

static kj_usage get_usage(kj_reader *wire)
{
    kj_usage usage = {.kernel = kj_get_string(wire)};
    usage.registers = kj_get_int(wire);
    usage.local_bytes = kj_get_int(wire);
    usage.threads = kj_get_int(wire);
    usage.shared_bytes = kj_get_int(wire);
    usage.resident_blocks = kj_get_int(wire);
    return usage;
}

kjit_status kj_reply_send(const kj_channel *channel, const kj_reply *reply)
{
    KJ_SCRATCH(scratch);
    kj_text wire = {.arena = &scratch};
    kj_put_int(&wire, reply->status);
    kj_put_int(&wire, reply->outcome);
    kj_put_string(&wire, reply->reason);
    kj_put_real(&wire, reply->ms);
    kj_put_int(&wire, reply->is_telling);
    kj_put_blob(&wire, reply->binary);
    kj_put_int(&wire, reply->program);
    kj_put_int(&wire, (int64_t)reply->kernels.count);
    KJ_EACH (usage, reply->kernels)
        put_usage(&wire, usage);
    return send_wire(channel, &wire);
}

kjit_status kj_reply_receive(const kj_channel *channel, kj_arena *arena, kj_reply *out)
{
    kj_reader wire = {0};
    KJ_TRY(kj_channel_receive(channel, arena, &wire.rest));
    out->status = kj_get_int(&wire);
    out->outcome = kj_get_below(&wire, KJ_OUTCOME_COUNT);
    out->reason = kj_get_string(&wire);
    out->ms = kj_get_real(&wire);
    out->is_telling = kj_get_int(&wire);
    out->binary = kj_get_blob(&wire);
    out->program = kj_get_int(&wire);
    out->kernels = (kj_usages){0};
    for (int64_t left = kj_get_int(&wire); left > 0 && !wire.failed; left--) {
        kj_usage usage = get_usage(&wire);
        KJ_NEED(KJ_PUSH(arena, &out->kernels, usage));
    }
    return finish_reading(&wire);
}
