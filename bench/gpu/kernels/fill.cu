/* Uniform random values from low to high, which depend only on the seed and the place. */
#pragma kjit op fill
#pragma kjit size n
#pragma kjit option dtype = [f32, f16, bf16]
#pragma kjit scalar seed: u32 = 0
#pragma kjit scalar low: f32 = -1
#pragma kjit scalar high: f32 = 1
#pragma kjit out y: dtype[n]
#pragma kjit include "numbers.kjh"

#pragma kjit launch fill(y, i64(n), seed, low, high) grid(cdiv(n, 256)) block(256)
KERNEL(256) fill(item *y, i64 n, u32 seed, f32 low, f32 high)
{
    i64 i = place_in_grid();
    u64 bits = (((u64)seed << 40) + i + 1) * 0x9e3779b97f4a7c15; /* SplitMix64 */
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    if (i < n)
        y[i] = narrow(low + (high - low) * ((f32)(bits >> 40) / (1 << 24)));
}
