/* ResNet-18 with no kjit and no compiler at run time: only the kernels that `kjit export --name net` wrote.
 *
 * Usage: resnet18 FOLDER, which holds what `classify.py --save` wrote. */
#include "net.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 224, CLASSES = 1000, MOST_LAYERS = 21, SHOWN = 5 };
enum { WEIGHTS = 11684712, MOST_ACTIVATIONS = 112 * 112 * 64 };

/* The workspace that any of the functions may need. */
typedef union workspace {
    char plain[NET_CONV2D_4D_NHWC_RELU_ACC_BIAS_CONST_PAD_WORKSPACE_BYTES + 1];
    char strided[NET_CONV2D_4D_NHWC_RELU_ACC_BIAS_CONST_STRIDE_PAD_WORKSPACE_BYTES + 1];
    char joining[NET_CONV2D_4D_NHWC_RELU_ACC_BIAS_SHORTCUT_CONST_PAD_WORKSPACE_BYTES + 1];
    char projecting[NET_CONV2D_4D_NHWC_ACC_BIAS_CONST_STRIDE_WORKSPACE_BYTES + 1];
    char pooling[NET_POOL2D_4D_NHWC_STRIDE_PAD_WORKSPACE_BYTES + 1];
    char averaging[NET_REDUCE_3D_MEAN_AXIS_WORKSPACE_BYTES + 1];
    char head[NET_GEMM_TB_ACC_BIAS_CONST_WORKSPACE_BYTES + 1];
} workspace;

typedef struct network {
    _Alignas(128) workspace scratch;
    _Alignas(64) float weights[WEIGHTS];
    _Alignas(64) float activations[3][MOST_ACTIVATIONS];
    _Alignas(64) float logits[CLASSES];
    net_context *ctx;
    net_constants *constants[MOST_LAYERS];
    size_t layers, weights_taken;
} network;

/* A square image with its channels last. */
typedef struct image {
    float *pixels;
    int64_t side, channels;
} image;

#define SHAPE(x) 1, (x).side, (x).side, (x).channels
#define SCRATCH(net) &(net)->scratch, sizeof(net)->scratch

static void check(net_status status)
{
    if (status != NET_OK) {
        fprintf(stderr, "resnet18: %s\n", net_error());
        exit(EXIT_FAILURE);
    }
}

static void read_floats(const char *folder, const char *name, float *to, size_t count)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file || fread(to, sizeof *to, count, file) != count) {
        fprintf(stderr, "resnet18: cannot read %zu floats from '%s'\n", count, path);
        exit(EXIT_FAILURE);
    }
    fclose(file);
}

typedef net_status constants_maker(net_context *ctx, const float *weights, const float *bias, net_constants **out);

/* The next layer's. A program that classified many images would keep these, since each is packed at its first use. */
static net_constants *take_weights(network *net, constants_maker *make, int64_t outputs, int64_t terms)
{
    const float *weights = net->weights + net->weights_taken;
    net->weights_taken += (size_t)(outputs * terms + outputs);
    check(make(net->ctx, weights, weights + outputs * terms, &net->constants[net->layers]));
    return net->constants[net->layers++];
}

static void convolve(network *net, image x, int64_t window, image out)
{
    int64_t terms = x.channels * window * window;
    if (out.side == x.side) {
        net_constants *own =
            take_weights(net, net_conv2d_4d_nhwc_relu_acc_bias_const_pad_constants, out.channels, terms);
        check(net_conv2d_4d_nhwc_relu_acc_bias_const_pad(net->ctx, SHAPE(x), out.channels, x.channels, window, window,
                                                         window / 2, own, x.pixels, out.pixels, SCRATCH(net)));
    } else {
        net_constants *own =
            take_weights(net, net_conv2d_4d_nhwc_relu_acc_bias_const_stride_pad_constants, out.channels, terms);
        check(net_conv2d_4d_nhwc_relu_acc_bias_const_stride_pad(net->ctx, SHAPE(x), out.channels, x.channels, window,
                                                                window, 2, window / 2, own, x.pixels, out.pixels,
                                                                SCRATCH(net)));
    }
}

static void project(network *net, image x, image out)
{
    net_constants *own =
        take_weights(net, net_conv2d_4d_nhwc_acc_bias_const_stride_constants, out.channels, x.channels);
    check(net_conv2d_4d_nhwc_acc_bias_const_stride(net->ctx, SHAPE(x), out.channels, x.channels, 1, 1, 2, own, x.pixels,
                                                   out.pixels, SCRATCH(net)));
}

/* The result replaces the shortcut. */
static void join(network *net, image x, image shortcut)
{
    net_constants *own =
        take_weights(net, net_conv2d_4d_nhwc_relu_acc_bias_shortcut_const_pad_constants, x.channels, x.channels * 9);
    check(net_conv2d_4d_nhwc_relu_acc_bias_shortcut_const_pad(net->ctx, SHAPE(x), x.channels, x.channels, 3, 3, 1, own,
                                                              x.pixels, shortcut.pixels, shortcut.pixels,
                                                              SCRATCH(net)));
}

/* Takes its input from one of the last two activations, and leaves its result in one. */
static image block(network *net, image x, int64_t stride)
{
    image inner = {net->activations[0], x.side / stride, x.channels * stride}, out = x;
    convolve(net, x, 3, inner);
    if (stride > 1) {
        out = (image){net->activations[x.pixels == net->activations[1] ? 2 : 1], inner.side, inner.channels};
        project(net, x, out);
    }
    join(net, inner, out);
    return out;
}

static void classify(network *net, image photo)
{
    image stem = {net->activations[0], SIDE / 2, 64}, x = {net->activations[1], SIDE / 4, 64};
    convolve(net, photo, 7, stem);
    check(net_pool2d_4d_nhwc_stride_pad(net->ctx, SHAPE(stem), 3, 2, 1, stem.pixels, x.pixels, SCRATCH(net)));
    for (int stage = 1; stage <= 4; stage++)
        x = block(net, block(net, x, stage == 1 ? 1 : 2), 1);

    float *means = net->activations[0];
    check(net_reduce_3d_mean_axis(net->ctx, 1, x.side * x.side, x.channels, x.pixels, means, SCRATCH(net)));
    net_constants *head = take_weights(net, net_gemm_tb_acc_bias_const_constants, CLASSES, x.channels);
    check(net_gemm_tb_acc_bias_const(net->ctx, 1, CLASSES, x.channels, head, means, net->logits, 1, 0, SCRATCH(net)));
}

static void print_likeliest(const float *logits)
{
    char is_shown[CLASSES] = {0};
    for (int place = 0; place < SHOWN; place++) {
        int best = -1;
        for (int label = 0; label < CLASSES; label++)
            if (!is_shown[label] && (best < 0 || logits[label] > logits[best]))
                best = label;
        printf("class %d: %.2f\n", best, logits[best]);
        is_shown[best] = 1;
    }
}

int main(int argc, char **argv)
{
    static network net;
    if (argc != 2) {
        fprintf(stderr, "usage: resnet18 FOLDER\n");
        return 2;
    }
    image photo = {net.activations[2], SIDE, 3};
    read_floats(argv[1], "weights.f32", net.weights, WEIGHTS);
    read_floats(argv[1], "image.f32", photo.pixels, (size_t)SIDE * SIDE * 3);

    check(net_open(0, &net.ctx));
    classify(&net, photo);
    print_likeliest(net.logits);
    while (net.layers)
        net_free_constants(net.constants[--net.layers]);
    net_close(net.ctx);
    return 0;
}
