/* CUDA's texture objects. */
#pragma once

typedef unsigned long long cudaTextureObject_t;

template <class T> inline auto emu_first_channel(T texel, int) -> decltype(texel.x);
template <class T> inline T emu_first_channel(T texel, ...);

/* T is a number, or a vector of them. */
template <class T> inline T emu_texel(cudaTextureObject_t texture, unsigned rank, double x, double y = 0, double z = 0)
{
    typedef decltype(emu_first_channel(T(), 0)) channel;
    double coordinates[] = {x, y, z}, values[4];
    emu_texture_read(texture, rank, coordinates, channel(0.5) != 0, values);
    T texel;
    for (unsigned i = 0; i < sizeof(T) / sizeof(channel); i++)
        ((channel *)&texel)[i] = (channel)values[i];
    return texel;
}

template <class T> inline T tex1Dfetch(cudaTextureObject_t from, int x) { return emu_texel<T>(from, 0, x); }
template <class T> inline T tex1D(cudaTextureObject_t from, float x) { return emu_texel<T>(from, 1, x); }
template <class T> inline T tex2D(cudaTextureObject_t from, float x, float y) { return emu_texel<T>(from, 2, x, y); }
template <class T> inline T tex3D(cudaTextureObject_t from, float x, float y, float z)
{
    return emu_texel<T>(from, 3, x, y, z);
}
