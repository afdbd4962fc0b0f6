#include "base/trial.h"

#include "base/text.h"

static const char *const names[KJ_OUTCOME_COUNT] = {"passed", "rejected", "crashed", "hung", "overran", "wrong"};

const char *kj_outcome_name(kj_outcome outcome)
{
    return names[outcome];
}

bool kj_outcome_find(const char *name, kj_outcome *out)
{
    ptrdiff_t found = kj_find_name(KJ_NAMES(names), name);
    if (found >= 0)
        *out = (kj_outcome)found;
    return found >= 0;
}
