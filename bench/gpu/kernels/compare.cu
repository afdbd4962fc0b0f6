/* What judging a result takes, in parts: the most by which |got - want| exceeds slack * |want|, which is infinite for a
 * NaN, and the sum of the squares of `want`. */
#pragma kjit op compare
#pragma kjit size n
#pragma kjit size parts
#pragma kjit option dtype = [f32, f64, f16, bf16]
#pragma kjit scalar slack: f32
#pragma kjit in got: dtype[n]
#pragma kjit in want: dtype[n]
#pragma kjit out found: f32[2, parts]
#pragma kjit require parts % 256 == 0
#pragma kjit include "numbers.kjh"

#pragma kjit launch compare(got, want, found, i64(n), i64(parts), slack) grid(parts // 256) block(256)
KERNEL(256) compare(const item *got, const item *want, f32 *found, i64 n, i64 parts, f32 slack)
{
    f32 most = 0, squares = 0;
    for (i64 i = place_in_grid(); i < n; i += parts) {
        wide wanted = widen(want[i]);
        f32 excess = fabsf(widen(got[i]) - wanted) - slack * fabsf(wanted);
        most = fmaxf(most, excess == excess ? excess : f32_from_bits(0x7f800000));
        squares += wanted * wanted;
    }
    found[place_in_grid()] = most;
    found[parts + place_in_grid()] = squares;
}
