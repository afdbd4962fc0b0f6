/* A trivial kernel in a space of a million million combinations. */
#pragma kjit op vast
#pragma kjit out y: f32[1]
#pragma kjit tune A = range(1, 11)
#pragma kjit tune B = range(1, 11)
#pragma kjit tune C = range(1, 11)
#pragma kjit tune D = range(1, 11)
#pragma kjit tune E = range(1, 11)
#pragma kjit tune F = range(1, 11)
#pragma kjit tune G = range(1, 11)
#pragma kjit tune H = range(1, 11)
#pragma kjit tune I = range(1, 11)
#pragma kjit tune J = range(1, 11)
#pragma kjit tune K = range(1, 11)
#pragma kjit tune L = range(1, 11)
#pragma kjit require A * B * C >= 32 and (D + E + F) % 3 == 0
#pragma kjit require G * H <= I * J
#pragma kjit require A + L == K
#pragma kjit launch vast(y) grid(1) block(1)
__kernel void vast(__global float *y)
{
    *y = A > 0;
}
