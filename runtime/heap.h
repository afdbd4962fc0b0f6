/* A device's allocations, and its pool of those that were freed. runtime.h has the functions that use them. */
#pragma once

#include "runtime/runtime.h"

typedef struct kj_heap kj_heap;

kjit_status kj_heap_open(kj_device *device);
void kj_heap_close(kj_device *device);
