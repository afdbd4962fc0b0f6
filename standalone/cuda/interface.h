#pragma once

#include "standalone/interface.h"

/* `context` is a CUcontext. Null means the thread's current one, or else the first GPU's primary one, which the runtime
 * API shares. A call only queues its work, on a CUstream or cudaStream_t. Load a kernel before a graph captures it. */
exported_status exported_open(void *context, exported_context **out);
