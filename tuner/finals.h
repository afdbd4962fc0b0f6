/* The finals: the search timed its candidates briefly and far apart, so the best are timed again, side by side. */
#pragma once

#include "tuner/ledger.h"

/* Frees the programs of tried candidates that would not be in the finals if the search ended now. */
void kj_finals_drop_others(const kj_ledger *ledger, kj_lab *lab);

/* An estimate of what the finals would take if the search ended now. */
double kj_finals_cost_ms(const kj_ledger *ledger, const kj_lab *lab);

/* Chooses the winner, which is null if no candidate passes, and puts its binary in `arena`. The finalists' trials are
 * corrected and kept. */
kjit_status kj_finals_run(kj_ledger *ledger, kj_lab *lab, kj_arena *arena, kj_candidate **winner, kj_blob *binary);

enum { KJ_MAX_ROUNDS = 9 };

/* Whether a challenger beat the holder by more than the noise, given the times of both in each of `rounds`. */
bool kj_is_real_gain(const double *holder_ms, const double *challenger_ms, size_t rounds);
