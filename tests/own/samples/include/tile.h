#ifndef TILE_H
#define TILE_H

#define PER_THREAD 1 /* outputs that each thread computes */
#define TILE (BLOCK_SIZE * PER_THREAD)

#endif
