/* The work that kjit has queued on a device, on whichever streams, and that may not be finished. Memory and modules
 * must outlive it. Waiting for the whole device would be simpler, but invalidates any graph capture that is under way.
 *
 * What a graph launches is not seen here. */
#pragma once

#include "runtime/runtime.h"

typedef struct kj_backlog kj_backlog;

/* Stands for all that was queued before it was taken. */
typedef uint64_t kj_ticket;

kjit_status kj_backlog_open(kj_device *device);
void kj_backlog_close(kj_device *device);

/* Follows each piece of work that was queued on `stream`, or may have been. Gives `status`, unless that was success and
 * this fails. Never waits for the device. */
kjit_status kj_backlog_add(kj_device *device, void *stream, kjit_status status);

/* Waits for the device's own stream. */
kjit_status kj_backlog_wait_for_own(kj_device *device);

kj_ticket kj_backlog_ticket(kj_device *device);

/* The latest ticket whose work is finished, or has failed. */
kj_ticket kj_backlog_finished(kj_device *device);
void kj_backlog_wait(kj_device *device, kj_ticket ticket);
void kj_backlog_wait_for_all(kj_device *device);
