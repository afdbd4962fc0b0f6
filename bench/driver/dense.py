"""The tables of the dense ops other than gemm, on a CPU."""

from functools import partial
from operator import attrgetter

from ops.problems import CACHED, WINDOWS, chain, deepbench_convs, depthwise, resnet18, streams, transposes

from .race import Race, Target, standing
from .residents import BANDWIDTH, COMPILED, LIBXSMM_TRANSPOSE, NUMPY, ONEDNN_PLAIN, ONEDNN_WINDOWS, PYTORCH, residents
from .session import beyond_cache

NET_TIMES = "the time of the same call on tiny arrays is taken off NumPy's and PyTorch's, and nothing off the others'"

LIBRARIES = (PYTORCH, COMPILED, ONEDNN_PLAIN, NUMPY)

moving = partial(Race, field=partial(residents, attrgetter("bytes")), unit="GB/s")
sliding = partial(Race, field=partial(residents, attrgetter("flops")), shows_variant=True)

DENSE_TABLES = {
    "cpu-streams": moving(
        "f32 ops on data far beyond the cache",
        lambda: streams(beyond_cache),
        (Target(0.85, (BANDWIDTH,), on_each=True), standing(*LIBRARIES)),
    ),
    "cpu-cached": moving(
        "f32 ops on data in the cache",
        lambda: CACHED,
        (standing(*LIBRARIES, ratio=1.2),),
        remark=NET_TIMES,
    ),
    "cpu-fused": moving(
        "A chain of five f32 operations",
        lambda: [chain(256), chain(beyond_cache(1024))],
        (Target(3, (NUMPY,), on_each=True), standing(COMPILED, NUMPY, ratio=1)),
        remark=NET_TIMES,
    ),
    "cpu-conv": sliding(
        "f32 conv2d, ResNet-18's layers and ten DeepBench shapes",
        lambda: resnet18(1) + deepbench_convs(),
        (standing(ONEDNN_WINDOWS, ratio=0.9),),
    ),
    "cpu-depthwise": sliding(
        "f32 depthwise 3 by 3 with bias and ReLU, MobileNet's layers",
        lambda: depthwise(1),
        (standing(ONEDNN_WINDOWS, ratio=1),),
    ),
    "cpu-window": sliding("f32 pooling, and large filters", lambda: WINDOWS, (standing(ONEDNN_WINDOWS),)),
}

TRANSPOSES = moving(
    "f32 transposes",
    lambda: transposes(beyond_cache),
    (Target(1, (LIBXSMM_TRANSPOSE, ONEDNN_PLAIN, PYTORCH, NUMPY)),),
    remark=NET_TIMES,
)
