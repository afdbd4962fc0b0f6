/* Under nvcc a kernel sees the host's C and C++ libraries, and under NVRTC it does not. These make up the difference.
 */
#pragma once

#include "base/text.h"

/* Whether an #include names a header of the host's, or one of CUDA's whose device part is built into NVRTC. */
bool kj_is_host_header(const char *name);

/* Appends definitions of the types, constants and `std::` functions that `source` takes from those headers. */
void kj_add_host_definitions(kj_text *out, const char *source);
