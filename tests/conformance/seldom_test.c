/* The configs of CPU-shaped variants that random cases seldom reach. */
#include "tests/conformance/variants.h"

#include <stdlib.h>

#define LATE "tb=0 align=16 variant=packed PACK_LATE=1 "
#define TRIMMED "layout=nhwc groups=1 filter_layout=oihw dtype=f32 align=16 variant=direct "
#define PLAIN "stride=1 stride_w=1 dilation=1 dilation_w=1 groups=1 filter_layout=oihw dtype=f32 align=16 "

typedef struct pinned {
    const char *op, *keys;
} pinned;

static const pinned CASES[] = {
    {"gemm", LATE "m=35 n=101 k=150 ta=0 dtype=f32 lda=150 ldb=103 ldc=101 KC=64 NC=64 beta=2"},
    {"gemm", LATE "m=72 n=67 k=37 ta=1 dtype=bf16 lda=72 ldb=67 ldc=67 MC=128 alpha=3"},
    {"conv2d", PLAIN "shape=2,17,19,21 layout=nhwc filter_shape=37,21,3,3 pad=1 pad_w=1 variant=winograd MR=6 HELD=2"},
    {"conv2d", PLAIN "shape=1,9,30,41 layout=nchw filter_shape=35,9,5,7 pad=2 pad_w=3 variant=fft TILE=16 MR=4 HELD=1"},
    {"conv2d", TRIMMED
     "shape=2,13,13,5 filter_shape=37,5,3,3 stride=2 stride_w=2 dilation=1 dilation_w=1 pad=1 pad_w=1 TW=7 TH=1"},
    {"conv2d",
     TRIMMED "shape=1,4,5,3 filter_shape=19,3,3,2 stride=1 stride_w=2 dilation=2 dilation_w=3 pad=7 pad_w=4 TW=5 TH=2"},
    {"transpose", "m=150 n=77 batch=2 ldx=80 ldout=151 dtype=i8 variant=direct ROWS=128 STAGED=1 AHEAD=16"},
};

START_TEST(config_agrees_with_plain_c)
{
    assert_pins_conform(_i % 2 ? "opencl" : "cpu", CASES[_i / 2].op, CASES[_i / 2].keys, _i);
}

#ifdef __x86_64__
/* Lines that start at every alignment, and that are shorter than the way to the next aligned place. */
static const pinned STREAMED[] = {
    {"map", "expr='x * y' shape=7100,37 y_shape=1,shape[1] dtype=f32 align=4"},
    {"map", "expr='x * y' shape=90000,3 y_shape=1,shape[1] dtype=f16 align=2"},
    {"map", "expr='x * y' shape=2,140001 y_shape=1,shape[1] dtype=i8 align=1 SHARE=4096"},
    {"batchnorm", "shape=8,32,30,35 layout=nchw mode=inference dtype=f16 align=16 variant=spans"},
    {"softmax", "shape=2700,101 log=0 dtype=f32 align=16 variant=rows"},
    {"softmax", "shape=2700,99 log=0 dtype=bf16 align=16 variant=rows"},
    {"transpose", "m=139 n=70 batch=2 ldx=70 ldout=141 dtype=f16 variant=direct STAGED=1"},
};

START_TEST(streaming_stores_agree_with_plain_c)
{
    if (_i % 2)
        setenv("KJIT_CPU_TARGET", "x86-64", 1); /* whose runs can be shorter than 16 bytes */
    assert_pins_conform("cpu", STREAMED[_i / 2].op, kj_format(arena, "%s STREAM=1", STREAMED[_i / 2].keys), _i);
}
#endif

void add_tests(TCase *tests)
{
#ifdef __x86_64__
    tcase_add_loop_test(tests, streaming_stores_agree_with_plain_c, 0, 2 * KJ_COUNT(STREAMED));
#endif
    tcase_add_loop_test(tests, config_agrees_with_plain_c, 0, 2 * KJ_COUNT(CASES));
}
