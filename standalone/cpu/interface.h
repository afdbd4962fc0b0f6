#pragma once

#include "standalone/interface.h"

/* With 0 threads, a call takes as many as the kernels were tuned with, or as the process has processors if that is
 * fewer. A call returns when it is done. */
exported_status exported_open(int threads, exported_context **out);
