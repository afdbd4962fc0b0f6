/* A 7 x 7 filter over an image, as both kjit and Kernel Tuner take it.
 * A work-item makes ROWS rows of COLUMNS vectors, each of WIDTH pixels. */
#pragma kjit op blur
#pragma kjit size height
#pragma kjit size width
#pragma kjit in image: f32[height + 6, width + 6]
#pragma kjit in filter: f32[7, 7]
#pragma kjit out blurred: f32[height, width]
#pragma kjit tune block_size_x = [1, 2, 4, 8, 16, 32, 64]
#pragma kjit tune block_size_y = [1, 2, 4, 8, 16]
#pragma kjit tune WIDTH = [1, 2, 4, 8, 16]
#pragma kjit tune COLUMNS = [1, 2, 4, 8]
#pragma kjit tune ROWS = [1, 2, 4, 8]
#pragma kjit tune UNROLL = [0, 1]
#pragma kjit require block_size_x * block_size_y <= 256
#pragma kjit require block_size_x * WIDTH * COLUMNS <= 1024
#pragma kjit require height % (block_size_y * ROWS) == 0 and width % (block_size_x * WIDTH * COLUMNS) == 0
#pragma kjit launch blur(blurred, image, filter, i32(width)) block(block_size_x, block_size_y) \
                    grid(width // (block_size_x * WIDTH * COLUMNS), height // (block_size_y * ROWS))

#define PASTE(name, width) name##width
#define WIDE(name, width) PASTE(name, width)
#if WIDTH == 1
#define VECTOR float
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#else
#define VECTOR WIDE(float, WIDTH)
#define LOAD(from) WIDE(vload, WIDTH)(0, from)
#define STORE(value, to) WIDE(vstore, WIDTH)(value, 0, to)
#endif

__kernel void blur(__global float *blurred, __global const float *image, __global const float *filter, int width)
{
    int x = get_global_id(0) * COLUMNS * WIDTH, y = get_global_id(1) * ROWS;
    VECTOR sums[ROWS][COLUMNS] = {0};
    for (int i = 0; i < 7; i++)
#if UNROLL
#pragma unroll
#endif
        for (int j = 0; j < 7; j++)
#pragma unroll
            for (int row = 0; row < ROWS; row++)
#pragma unroll
                for (int column = 0; column < COLUMNS; column++)
                    sums[row][column] +=
                        filter[i * 7 + j] * LOAD(image + (y + row + i) * (width + 6) + x + column * WIDTH + j);

#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
        for (int column = 0; column < COLUMNS; column++)
            STORE(sums[row][column], blurred + (y + row) * width + x + column * WIDTH);
}
