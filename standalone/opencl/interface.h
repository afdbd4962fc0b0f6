#pragma once

#include "standalone/interface.h"

/* As in CL/cl.h, which may come before or after this, or not at all. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
typedef struct _cl_context *cl_context;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

/* A null device means the context's first. A call only queues its work, on an in-order queue. */
exported_status exported_open(cl_context context, cl_device_id device, exported_context **out);
