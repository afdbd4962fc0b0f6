#include "tuner/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum { WAIT_SLICE_MS = 40, MARK = 0x74696a6b };

/* The mark keeps stray bytes from being taken for a length. */
typedef struct header {
    uint64_t mark, bytes;
} header;

/* After a send or recv that moved nothing and gave `result`: waits until another is worth trying. */
static kjit_status await_socket(const kj_channel *channel, ssize_t result, short events)
{
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "the connection was closed");
    if (channel->may_wait && !channel->may_wait(channel->user))
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "the wait for a message was ended");
    poll(&(struct pollfd){.fd = channel->socket, .events = events}, 1, channel->may_wait ? WAIT_SLICE_MS : -1);
    return KJIT_OK;
}

static kjit_status send_all(const kj_channel *channel, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t sent = send(channel->socket, (const char *)from + done, bytes - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            done += (size_t)sent;
        else
            KJ_TRY(await_socket(channel, sent, POLLOUT));
    }
    return KJIT_OK;
}

static kjit_status receive_all(const kj_channel *channel, void *to, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t received = recv(channel->socket, (char *)to + done, bytes - done, MSG_DONTWAIT);
        if (received > 0)
            done += (size_t)received;
        else
            KJ_TRY(await_socket(channel, received, POLLIN));
    }
    return KJIT_OK;
}

kjit_status kj_channel_send(const kj_channel *channel, kj_blob message)
{
    header head = {MARK, message.bytes};
    KJ_TRY(send_all(channel, &head, sizeof head));
    return send_all(channel, message.data, message.bytes);
}

kjit_status kj_channel_receive(const kj_channel *channel, kj_arena *arena, kj_blob *out)
{
    header head;
    KJ_TRY(receive_all(channel, &head, sizeof head));
    if (head.mark != MARK)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "what arrived is not a message");

    void *data;
    KJ_NEED(data = kj_alloc(arena, head.bytes, 1));
    *out = (kj_blob){data, head.bytes};
    return receive_all(channel, data, head.bytes);
}
