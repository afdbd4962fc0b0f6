/* One way to compute a workload. Each contender is a program of its own that lives for one turn, so no two share a
 * thread pool, a C++ runtime or a core, and what it creates is released by its exit. */
#pragma once

#include "bench/harness/workload.h"

/* Each contender defines this for itself. */
typedef struct bench_contender bench_contender;

/* Does all that is not timed: planning, and copying the inputs to a device. It may not repack an input. */
kjit_status bench_prepare(kj_arena *arena, const bench_workload *workload, bench_contender **out);

/* What is timed: one whole computation, complete on return. */
kjit_status bench_run(bench_contender *self);

/* Brings the outputs back to the workload's arrays, and prints a `version=` line and any others of interest. */
kjit_status bench_finish(bench_contender *self);
