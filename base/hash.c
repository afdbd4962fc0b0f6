#include "base/hash.h"

#include <string.h>
#include <xxhash.h>

kj_hash kj_hash_bytes(const void *data, size_t bytes)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(data, bytes));
    kj_hash hash;
    memcpy(hash.bytes, canonical.digest, sizeof hash.bytes);
    return hash;
}

kj_hash kj_hash_then(kj_hash hash, const char *field)
{
    kj_hash pair[] = {hash, kj_hash_bytes(field, strlen(field))};
    return kj_hash_bytes(pair, sizeof pair);
}

bool kj_hash_equal(kj_hash a, kj_hash b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

kj_hash_hex kj_hash_to_hex(kj_hash hash)
{
    static const char digits[] = "0123456789abcdef";
    kj_hash_hex hex = {{0}};
    for (size_t i = 0; i < sizeof hash.bytes; i++) {
        hex.text[2 * i] = digits[hash.bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[hash.bytes[i] & 15];
    }
    return hex;
}
