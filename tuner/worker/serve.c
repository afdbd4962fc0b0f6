#include "tuner/worker/serve.h"

#include "tuner/measure.h"
#include "tuner/worker/build.h"
#include "tuner/worker/rig.h"

typedef struct server {
    kj_arena arena;
    kj_setup setup;
    kj_device *device;
    kj_rig *rig;
    kj_build *builds; /* the latest first */
    sem_t bell;
    kj_bindings staged;
    kj_rotation rotation; /* opened when the first program is timed */
} server;

typedef struct launch {
    kj_program *program;
    const kj_bindings *bindings;
    bool is_queued;
} launch;

static kjit_status open_problem(server *self, kj_blob setup)
{
    kj_reader wire = {.rest.bytes = setup.bytes};
    KJ_NEED(wire.rest.data = kj_copy(&self->arena, setup.data, setup.bytes));
    KJ_TRY(kj_setup_read(&wire, &self->setup));
    KJ_TRY(kj_device_open_threads(self->setup.device, self->setup.units, &self->device));
    return kj_rig_open(&self->arena, self->device, &self->setup, &self->rig);
}

/* The link that points at a build, or the null one that ends the list. */
static kj_build **find_build(server *self, int64_t number)
{
    kj_build **link = &self->builds;
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    return link;
}

static kjit_status add_build(server *self, const kj_order *order)
{
    kj_build *twin = *find_build(self, order->twin), *build;
    KJ_TRY(kj_build_start(self->device, order->payload, twin ? twin->program : NULL, &self->bell, &build));
    build->number = order->program;
    build->next = self->builds;
    self->builds = build;
    return KJIT_OK;
}

/* The earliest of the builds that have compiled and are yet to be awaited, or 0 if none ever will be. */
static int64_t pick_build(server *self)
{
    while (true) {
        int64_t earliest = 0;
        bool is_any_due = false;
        for (const kj_build *build = self->builds; build; build = build->next) {
            is_any_due |= !build->is_awaited;
            if (!build->is_awaited && build->is_compiled)
                earliest = build->number;
        }
        if (earliest || !is_any_due)
            return earliest;
        sem_wait(&self->bell);
    }
}

static kjit_status enqueue_launch(void *user)
{
    launch *run = user;
    KJ_TRY(kj_program_run(run->program, run->bindings, NULL));
    run->is_queued = true;
    return KJIT_OK;
}

/* A launch that the driver refuses is rejected; one that it takes, and then fails, has crashed. */
static kjit_status run_once(server *self, kj_program *program, kj_reply *reply)
{
    launch run = {.program = program, .bindings = &self->staged};
    kjit_status status = kj_device_time(self->device, enqueue_launch, &run, &reply->ms);
    reply->outcome = run.is_queued ? KJ_CRASHED : KJ_REJECTED;
    return status;
}

static kjit_status time_runs(server *self, const kj_build *build, const kj_order *order, kj_reply *reply)
{
    const kj_setup *setup = &self->setup;
    reply->outcome = KJ_PASSED; /* no candidate is to blame if the copies do not fit */
    kj_array arrays[KJ_MAX_BUFFERS];
    size_t count = kj_rotated_arrays(setup->arrays, setup->array_count, &build->recipe, &self->staged, arrays);
    bool has_prepared = count > setup->array_count || self->rotation.array_count > setup->array_count;
    if (has_prepared && self->rotation.copies)
        kj_rotation_close(&self->rotation);
    if (!setup->is_cache_warm && !self->rotation.copies)
        KJ_TRY(kj_rotation_open(self->device, arrays, count, &self->staged, &self->rotation));

    kj_timing timing;
    reply->outcome = KJ_CRASHED;
    KJ_TRY(kj_measure(self->device, build->program, &self->staged, &self->rotation, order->budget_ms, order->limit_ms,
                      &timing));
    reply->ms = timing.median_ms;
    return KJIT_OK;
}

static kjit_status obey_for_program(server *self, const kj_order *order, kj_arena *arena, kj_reply *reply)
{
    kj_build **link = find_build(self, order->program), *build = *link;
    if (!build)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "the worker has no program %lld", (long long)order->program);

    switch (order->kind) {
    case KJ_ORDER_AWAIT:
        KJ_TRY(kj_build_await(build));
        return kj_program_usage(build->program, arena, &reply->kernels);
    case KJ_ORDER_STAGE:
        KJ_TRY(kj_rig_stage(self->rig, &build->recipe, order->index, &self->staged));
        return kj_program_prepare(build->program, &self->staged, kj_rig_provide, self->rig);
    case KJ_ORDER_RUN:
        return run_once(self, build->program, reply);
    case KJ_ORDER_TIME:
        return time_runs(self, build, order, reply);
    case KJ_ORDER_BINARY:
        return kj_program_binary(build->program, arena, &reply->binary);
    default:
        *link = build->next;
        kj_build_free(build);
        return KJIT_OK;
    }
}

static kjit_status obey(server *self, const kj_order *order, kj_arena *arena, kj_reply *reply)
{
    switch (order->kind) {
    case KJ_ORDER_OPEN:
        return open_problem(self, order->payload);
    case KJ_ORDER_INPUT:
        return kj_rig_set_input(self->rig, order->index, order->payload);
    case KJ_ORDER_BUILD:
        return add_build(self, order);
    case KJ_ORDER_PICK:
        reply->program = pick_build(self);
        return KJIT_OK;
    case KJ_ORDER_LEARN:
        return kj_rig_learn(self->rig, order->is_sample, &reply->is_telling, &reply->outcome);
    case KJ_ORDER_FORGO:
        return kj_rig_forgo(self->rig);
    case KJ_ORDER_EXPECT:
        return kj_rig_expect(self->rig, order->index, order->payload, &reply->is_telling);
    case KJ_ORDER_JUDGE:
        return kj_rig_judge(self->rig, &reply->outcome);
    case KJ_ORDER_ADOPT:
        return kj_rig_adopt(self->rig);
    case KJ_ORDER_REFILL:
        return kj_rig_refill(self->rig);
    case KJ_ORDER_EXAM:
        return kj_rig_exam(self->rig, arena, &reply->binary);
    default:
        return obey_for_program(self, order, arena, reply);
    }
}

static kjit_status serve_one(server *self, const kj_channel *channel)
{
    KJ_SCRATCH(scratch);
    kj_order order;
    KJ_TRY(kj_order_receive(channel, &scratch, &order));

    kj_reply reply = {.outcome = KJ_REJECTED};
    reply.status = obey(self, &order, &scratch, &reply);
    reply.reason = reply.status == KJIT_OK ? "" : kjit_error();
    return kj_reply_send(channel, &reply);
}

void kj_serve(const kj_channel *channel)
{
    server self = {0};
    sem_init(&self.bell, 0, 0);
    kjit_status status = kj_greeting_send(channel, KJ_PROTOCOL, KJIT_VERSION);
    while (status == KJIT_OK)
        status = serve_one(&self, channel);
}
