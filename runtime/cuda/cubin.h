#pragma once

#include "base/text.h"

/* Fails unless `blob` is a cubin that has not been cut short. The driver takes no length, and would read on. */
kjit_status kj_cubin_check(kj_blob blob);
