/* What the tuner and its worker say to each other. The worker greets, and then answers each order with one reply.
 * Orders are small steps, so that each can have the deadline that suits it. */
#pragma once

#include "base/trial.h"
#include "codegen/problem.h"
#include "runtime/runtime.h"
#include "tuner/channel.h"

enum {
    KJ_PROTOCOL = 5,      /* changes with anything here but the greeting, whose form is fixed */
    KJ_WORKER_SOCKET = 3, /* the worker's descriptor for its end of the channel */
    KJ_MAX_CASES = 3,
};

/* One set of values for the scalars, with which programs are verified. */
typedef struct kj_case {
    kj_value scalars[KJ_MAX_VARIABLES];
    bool is_read[KJ_MAX_BUFFERS]; /* whether a run reads the old contents of each array */

    /* If some range is below its top: how the arrays lie then, and their fills. Each keeps its `bytes`, of which more
     * is padding. */
    bool is_smaller;
    kj_array arrays[KJ_MAX_BUFFERS];
    kj_fill fills[KJ_MAX_BUFFERS];
} kj_case;

/* All that a worker knows of a problem. */
typedef struct kj_setup {
    const char *device;
    int64_t units; /* on `cpu`, the threads to time with */
    bool is_cpu;
    bool is_cache_warm; /* timed runs all take the same arrays */
    uint64_t seed;
    double tolerance;
    size_t skew_bytes; /* if not 0, arrays are aligned to this, or to their elements, and to nothing greater */
    size_t array_count, scalar_count, case_count;
    kj_array arrays[KJ_MAX_BUFFERS];
    kj_fill fills[KJ_MAX_BUFFERS];
    bool is_given[KJ_MAX_BUFFERS]; /* by an order that follows, so that its fill is not needed */
    kj_margin margins[KJ_MAX_BUFFERS];
    kj_case cases[KJ_MAX_CASES];
} kj_setup;

typedef enum kj_order_kind {
    KJ_ORDER_OPEN,   /* opens the device for the setup in `payload`, and makes its data */
    KJ_ORDER_INPUT,  /* replaces the data of the array `index` by `payload` */
    KJ_ORDER_BUILD,  /* starts making `program` from the recipe in `payload`: from the binary of `twin`, unless 0 */
    KJ_ORDER_PICK,   /* waits until some program that is yet to be awaited has compiled. Replies with that `program` */
    KJ_ORDER_AWAIT,  /* waits until `program` is made. Replies with its `kernels` */
    KJ_ORDER_STAGE,  /* readies the buffers for `program` and the case `index` */
    KJ_ORDER_RUN,    /* runs `program`, which is staged, once. Replies with `ms` */
    KJ_ORDER_LEARN,  /* takes the run's results as right, or as a sample of them. Replies with `is_telling` */
    KJ_ORDER_FORGO,  /* in place of learning: takes an empty sample as the answer in each case */
    KJ_ORDER_EXPECT, /* then takes `payload` as right for the array `index` in case 0. Replies with `is_telling` */
    KJ_ORDER_JUDGE,  /* checks the run's results */
    KJ_ORDER_ADOPT,  /* replaces each case's sample by the whole results that were last judged against it */
    KJ_ORDER_TIME,   /* calls kj_measure on `program`, which is staged. Replies with `ms` */
    KJ_ORDER_BINARY, /* replies with the `binary` of `program` */
    KJ_ORDER_REFILL, /* makes data again for the arrays that were given some */
    KJ_ORDER_EXAM,   /* replies with the exam as `binary`, which is empty if too much data was given to keep */
    KJ_ORDER_DROP,   /* frees `program` */
} kj_order_kind;

typedef struct kj_order {
    kj_order_kind kind;
    int64_t program, twin; /* the tuner numbers programs, from 1 */
    size_t index;
    bool is_sample;
    double budget_ms, limit_ms;
    kj_blob payload;
} kj_order;

typedef struct kj_reply {
    kjit_status status;
    kj_outcome outcome; /* what a failure means for a trial */
    const char *reason;
    double ms;
    bool is_telling; /* some result is a finite number other than 0 */
    kj_blob binary;
    int64_t program;
    kj_usages kernels;
} kj_reply;

/* What is read or received points into the stream, or lives in `arena`. */
void kj_setup_write(kj_text *wire, const kj_setup *setup);
kjit_status kj_setup_read(kj_reader *wire, kj_setup *out);

kjit_status kj_greeting_send(const kj_channel *channel, int64_t protocol, const char *version);
kjit_status kj_greeting_receive(const kj_channel *channel, kj_arena *arena, int64_t *protocol, const char **version);

kjit_status kj_order_send(const kj_channel *channel, const kj_order *order);
kjit_status kj_order_receive(const kj_channel *channel, kj_arena *arena, kj_order *out);

kjit_status kj_reply_send(const kj_channel *channel, const kj_reply *reply);
kjit_status kj_reply_receive(const kj_channel *channel, kj_arena *arena, kj_reply *out);
