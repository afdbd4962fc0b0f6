/* Stores with made-up results, for reports to show. Each is store.db, which KJIT_STORE then names. */
#pragma once

#include "tests/cli/user.h"

/* On the model "Alpha", whose ceilings are 100 GFLOP/s and 10 GB/s:
 *   gemm m=16   gain 4. Of 12 trials, 9 pass, and among them TILE decides the time and PAD nothing. It has its source
 *   gemm m=2    gain 1.5, with no source
 *   gemm m=128  one trial, which crashed, and no winner
 * and on "Beta", which has no ceilings, gemm m=16 with gain 2. That is 4 problems and 17 trials. */
void stock_gemms(void);
extern const char GEMM_SOURCE[];

/* One problem, in whose spec, file, model, compiler, configs, log and source is `text`. It has 3 trials. */
void stock_hostile(const char *text);

/* gemm m=1 and so on, each of which gains m + 1. Trial T has the config "T=T", and takes m + 1 ms but for the last. */
void stock_many(int problems, int trials);

void run_sql(const char *sql);
void run_sql_in(const char *path, const char *sql);
