/* Messages over a stream socket. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct kj_channel {
    int socket;

    /* Called before each wait, and so every few hundredths of a second during one, which it ends by returning false.
     * If null, waits last as long as they must. */
    bool (*may_wait)(void *user);
    void *user;
} kj_channel;

/* Both give KJIT_ERROR_SYSTEM if the other end has gone or makes no sense, or if a wait was ended. After any failure
 * the channel is useless. */
kjit_status kj_channel_send(const kj_channel *channel, kj_blob message);
kjit_status kj_channel_receive(const kj_channel *channel, kj_arena *arena, kj_blob *out);
