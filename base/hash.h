/* 128-bit content hashes, for cache keys and checksums. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct kj_hash {
    uint8_t bytes[16];
} kj_hash;

typedef struct kj_hash_hex {
    char text[33];
} kj_hash_hex;

kj_hash kj_hash_bytes(const void *data, size_t bytes);

/* Extends `hash` by one more field. Where the fields are cut matters: ("ab", "c") differs from ("a", "bc"). */
kj_hash kj_hash_then(kj_hash hash, const char *field);

bool kj_hash_equal(kj_hash a, kj_hash b);
kj_hash_hex kj_hash_to_hex(kj_hash hash);
