#pragma once

#include "tuner/channel.h"

/* Greets the tuner, and obeys its orders until the channel fails. Frees nothing: the process ends after it. */
void kj_serve(const kj_channel *channel);
