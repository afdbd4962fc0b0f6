"""The problems of the ops' tables, fixed before any tuning, for CPUs and GPUs alike."""

from collections.abc import Callable

from driver.data import data_path, middles_of_tenths, read_data
from driver.session import Skipped

from .spec import BIAS_RELU, Spec


def streams(rows: Callable[[int], int]) -> list[str]:
    """`rows` tells how many rows of a given length make an array that is far beyond the cache."""
    matrix = f"shape={rows(4096)},4096"
    return [
        f"map expr='x + y' {matrix}",
        f"reduce fn=sum {matrix}",
        f"reduce fn=sum {matrix} axis=0",
        f"reduce fn=sum {matrix} axis=1",
        f"gemv m={rows(4096)} n=4096",
        f"gemv m=4096 n={rows(4096)} ta=1",
        f"softmax {matrix}",
        f"layernorm {matrix}",
        f"batchnorm shape={rows(64 * 56 * 56)},64,56,56",
        f"metrics shape={rows(65536)},65536",
    ]


CACHED = [
    "map expr='x + y' shape=256,768",
    "map expr='tanh(x)' shape=128,1024",
    "reduce fn=sum shape=512,1024",
    "reduce fn=mean shape=1024,768 axis=0",
    "reduce fn=max shape=256,1000 axis=1",
    "gemv m=768 n=768",
    "gemv m=1024 n=512 ta=1",
    "softmax shape=1536,128",
    "layernorm shape=512,768",
    "layernorm shape=64,4096 rms=1",
    "batchnorm shape=8,256,14,14 mode=training",
    "metrics shape=16,8192",
]


def transposes(rows: Callable[[int], int]) -> list[str]:
    """Sides that crowd a cache's sets and sides that don't, an image's planes, and two far beyond the cache."""
    sides = [(512, 512), (500, 700), (64, 3136), (rows(4096), 4096), (rows(7001) | 1, 7001)]
    return [f"transpose m={m} n={n}" for m, n in sides]


def chain(rows: int) -> str:
    """A norm's scale and shift, an activation, a gate and a residual."""
    return f"map expr='relu(x * a + b) * y + z' shape={rows},1024 a_shape=1024 b_shape=1024"


def conv(images: int, side: int, channels: int, filters: int, window: int, stride: int = 1, groups: int = 1) -> str:
    shapes = f"shape={images},{side},{side},{channels} filter_shape={filters},{channels // groups},{window},{window}"
    grouped = f" groups={groups}" if groups > 1 else ""
    return f"conv2d {shapes} stride={stride} pad={window // 2}{grouped} layout=nhwc constant=filter"


def resnet18(images: int) -> list[str]:
    """Its distinct layers."""
    layers = [conv(images, 224, 3, 64, 7, 2), conv(images, 56, 64, 64, 3)]
    for side, channels in (56, 64), (28, 128), (14, 256):
        layers += [conv(images, side, channels, 2 * channels, window, 2) for window in (3, 1)]
        layers.append(conv(images, side // 2, 2 * channels, 2 * channels, 3))
    return layers


def _deepbench_conv(row: dict[str, str]) -> str:
    shapes = "shape={n},{h},{w},{c} filter_shape={k},{c},{filter_h},{filter_w}".format(**row)
    geometry = [f"{key}={row[f'{key}_h']}" for key in ("stride", "pad")]
    geometry += [f"{key}_w={row[f'{key}_w']}" for key in ("stride", "pad") if row[f"{key}_w"] != row[f"{key}_h"]]
    return f"conv2d {shapes} {' '.join(geometry)} layout=nhwc constant=filter"


def depthwise(images: int) -> list[str]:
    """MobileNet v1's, one for each size of output."""
    layers = [(112, 32, 1), (112, 64, 2), (28, 256, 1), (14, 512, 1), (7, 1024, 1)]
    convs = (conv(images, side, channels, channels, 3, stride, channels) for side, channels, stride in layers)
    return [f"{each} epilogue='{BIAS_RELU}'" for each in convs]


WINDOWS = [
    "pool2d shape=1,112,112,64 fn=max window=3 stride=2 pad=1 layout=nhwc",
    "pool2d shape=1,56,56,128 fn=mean window=2 stride=2 layout=nhwc",
    conv(1, 64, 32, 32, 7),
    conv(1, 64, 64, 64, 11),
    conv(1, 128, 16, 16, 15),
    conv(4, 64, 32, 32, 15),
]


def deepbench_convs() -> list[str]:
    """The distinct shapes under 10 GFLOP are put in order of size; these stand at the middle of each tenth."""
    specs = set(map(_deepbench_conv, read_data("shapes/deepbench_conv.csv")))
    ranked = sorted((flops, spec) for spec in specs if (flops := Spec.parse(spec).flops) < 10e9)
    return [spec for _, spec in middles_of_tenths(ranked)]


SQUARE_FILES = [
    "7pt_10x10x10",
    "Erdos971",
    "ani4",
    "ani4_amd_chol",
    "bcsstk13",
    "ca-GrQc",
    "cryg2500",
    "plskz362",
    "rajat01",
    "west0479",
]
FILES = [*SQUARE_FILES, "Franz6_id1959_aug"]

# A generated matrix's number is its rows, or the side of its grid. Each of these has nearly 50 million entries.
LARGEST_SPMVS = [f"spmv matrix={name}" for name in ("stencil7-192", "powerlaw-3300000", "banded-1500000")]
SPMV_STREAMS = [*LARGEST_SPMVS, "spmv matrix=stencil5-3160", "spmv matrix=stencil27-123 dtype=f32"]
SPMVS = [
    *(f"spmv matrix={name}" for name in FILES),
    "spmv matrix=stencil5-200 dtype=f32",
    "spmv matrix=banded-10000",
    "spmv matrix=powerlaw-50000 trans=1",
    "spmv matrix=powerlaw-300000 dtype=f32",
    "spmv matrix=stencil27-64 symmetric=1",
    *LARGEST_SPMVS,
]

UPPER_FILES = ("cryg2500", "rajat01")
TRSVS = [
    *(f"trsv matrix={name}{' uplo=upper' * (name in UPPER_FILES)}" for name in SQUARE_FILES),
    "trsv matrix=stencil5-200 dtype=f32",
    "trsv matrix=stencil5-1000 uplo=upper",
    "trsv matrix=stencil7-64 trans=1",
    "trsv matrix=powerlaw-300000 dtype=f32",
    "trsv matrix=banded-100000",
    "trsv matrix=stencil27-64",
    "trsv matrix=powerlaw-2000000",
    "trsv matrix=stencil7-230",
]


def files_lacked() -> str:
    """Why the public matrices can't be had, if so."""
    try:
        for name in FILES:
            data_path(f"mtx/{name}.mtx")
    except Skipped as reason:
        return str(reason)
    return ""


def with_files(specs: list[str]) -> list[str]:
    """Those that can be had: all, or else the generated ones."""
    return [spec for spec in specs if Spec.parse(spec).keys["matrix"] not in FILES] if files_lacked() else specs
