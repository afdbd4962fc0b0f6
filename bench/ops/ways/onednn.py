"""oneDNN's primitives, through its C API. What one wants in another format is reordered outside the timing."""

from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum
from functools import partial

from driver.session import BUILD

from ..spec import EPS, Shape, Spec
from ..workload import Absent, Array, Entry, Workload

DNNL = CDLL(str(BUILD / "peers/lib/libdnnl.so"))
DNNL.dnnl_version.restype = POINTER(c_int)
DNNL.dnnl_status2str.restype = c_char_p
DNNL.dnnl_primitive_desc_query_md.restype = c_void_p

# From dnnl_types.h.
CPU, IN_ORDER, F32, TRAINING, INFERENCE = 1, 1, 3, 0x40, 0x60
QUERY_IMPLEMENTATION, QUERY_ARGUMENT = 0x8, 0xFF
USE_GLOBAL_STATS, USE_SCALE, USE_SHIFT, RMS_NORM = 0x1, 0x2, 0x4, 0x20
CONVOLUTION_AUTO, RELU, TANH, ADD, SOFTMAX_ACCURATE = 0x3, 0x20, 0x21, 0x1FFF0, 0x30000
POOLINGS = {"max": 0x1FF, "mean": 0x2FF}
REDUCTIONS = {"max": 0x2FFF2, "sum": 0x2FFF4, "mean": 0x2FFF6}
SRC, SRC_1, DST, WEIGHTS = 0x1, 0x2, 0x11, 0x21
ROLES = {"x": SRC, "y": SRC_1, "filter": WEIGHTS, "bias": 0x29, "mean": 0x31, "var": 0x32, "scale": 0x33, "shift": 0x34}


class Format(IntEnum):
    """The row-major format of N dims is ANY + N."""

    ANY, TRANSPOSED, CHANNELS_LAST, BLOCKED = 0x1, 0xE, 0x16, 0x4E


class Argument(Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def _call(function: str, *args: object) -> None:
    if status := getattr(DNNL, f"dnnl_{function}")(*args):
        raise SystemExit(f"dnnl_{function}: {DNNL.dnnl_status2str(status).decode()}")


def _create(function: str, *args: object) -> c_void_p:
    handle = c_void_p()
    _call(function, byref(handle), *args)
    return handle


ENGINE = _create("engine_create", CPU, c_size_t(0))
STREAM = _create("stream_create", ENGINE, IN_ORDER)


def _dims(shape: Shape) -> object:
    return (c_int64 * 12)(*shape)


def _describe(shape: Shape, order: Format | None = None) -> c_void_p:
    return _create("memory_desc_create_with_tag", len(shape), _dims(shape), F32, order or Format.ANY + len(shape))


class Operand:
    """An array of the workload's, with its dims in oneDNN's order."""

    def __init__(self, array: Array, shape: Shape = (), order: Format | None = None) -> None:
        self.shape = shape or array.shape
        self.layout = _describe(self.shape, order)
        self.memory = _create("memory_create", self.layout, ENGINE, c_void_p(array.ctypes.data))


def _bind(plan: c_void_p, memories: dict[int, c_void_p]) -> "partial[int]":
    """On OpenMP's threads, a primitive is done when it returns."""
    args = (Argument * len(memories))(*(Argument(*each) for each in memories.items()))
    return partial(DNNL.dnnl_primitive_execute, _create("primitive_create", plan), STREAM, len(memories), args)


def _enter(workload: Workload, plan: c_void_p, operands: dict[int, Operand]) -> Entry:
    memories, reorders = {}, {}
    for role, operand in operands.items():
        wanted = c_void_p(DNNL.dnnl_primitive_desc_query_md(plan, QUERY_ARGUMENT, role))
        memories[role] = operand.memory
        if not DNNL.dnnl_memory_desc_equal(wanted, operand.layout):
            room = workload.allocate((DNNL.dnnl_memory_desc_get_size(wanted) // 4,))  # on pages like everyone's
            memories[role] = _create("memory_create", wanted, ENGINE, c_void_p(room.ctypes.data))
            ends = [(operand.layout, operand.memory), (wanted, memories[role])]
            (from_layout, source), (to_layout, target) = ends[::-1] if role == DST else ends
            reorders[role] = _bind(_plan_reorder(from_layout, to_layout), {SRC: source, DST: target})
            if role != DST:
                reorders[role]()

    name = c_char_p()
    _call("primitive_desc_query", plan, QUERY_IMPLEMENTATION, 0, byref(name))
    facts = {"version": ".".join(map(str, DNNL.dnnl_version()[:3])), "config": (name.value or b"").decode()}
    return Entry(_bind(plan, memories), facts, reorders.get(DST, lambda: None))


def _plan(primitive: str, *args: object, attributes: c_void_p | None = None) -> c_void_p:
    return _create(f"{primitive}_primitive_desc_create", ENGINE, *args, attributes)


def _plan_reorder(from_layout: c_void_p, to_layout: c_void_p) -> c_void_p:
    return _create("reorder_primitive_desc_create", from_layout, ENGINE, to_layout, ENGINE, None)


def plain(workload: Workload) -> Entry:
    """With the activations as kjit has them."""
    spec = workload.spec
    if spec.op in ("conv2d", "pool2d"):
        return _slide(workload, Format.CHANNELS_LAST)
    if spec.op == "gemv":
        return _gemv(workload)
    if spec.op == "transpose":
        return _transpose(workload)
    if spec.op == "metrics":
        raise Absent

    kept = tuple(1 if axis in spec.axes else dim for axis, dim in enumerate(spec.dims()))
    operands = {ROLES[name]: Operand(array) for name, array in workload.inputs.items()}
    operands[DST] = Operand(workload.out, kept if spec.op == "reduce" else ())
    return _enter(workload, _plan_plainly(spec, operands[SRC].layout, operands[DST].layout), operands)


def preferred(workload: Workload) -> Entry:
    """In the format that a convolution asks for, unless that is the plain one."""
    if workload.spec.op != "conv2d":
        raise Absent
    entry = _slide(workload, Format.ANY)
    if entry.facts == plain(workload).facts:
        raise Absent
    return entry


def blocked(workload: Workload) -> Entry:
    """With channels in blocks of 16, which has kernels of its own."""
    if workload.spec.dims()[3] % 16 or (entry := _slide(workload, Format.BLOCKED)).facts["config"].startswith("ref"):
        raise Absent
    return entry


def _plan_plainly(spec: Spec, x: c_void_p, out: c_void_p) -> c_void_p:
    zero, eps = c_float(0), c_float(EPS)
    match spec.op, spec.keys.get("expr"):
        case "map", "x + y":
            return _plan("binary", ADD, x, x, out)
        case "map", "tanh(x)":
            return _plan("eltwise_forward", INFERENCE, TANH, x, out, zero, zero)
        case "reduce", None:
            return _plan("reduction", REDUCTIONS[spec.keys["fn"]], x, out, zero, zero)
        case "softmax", None:
            return _plan("softmax_forward", INFERENCE, SOFTMAX_ACCURATE, x, out, 1)
        case "layernorm", None:
            flags = USE_SCALE | (RMS_NORM if spec.number("rms") else USE_SHIFT)
            return _plan("layer_normalization_forward", INFERENCE, x, out, None, eps, flags)
        case "batchnorm", None:
            mode, stats = (TRAINING, 0) if spec.is_training else (INFERENCE, USE_GLOBAL_STATS)
            return _plan("batch_normalization_forward", mode, x, out, eps, USE_SCALE | USE_SHIFT | stats)
    raise Absent


def _gemv(workload: Workload) -> Entry:
    """As a row times a matrix, which is how a linear layer gets it."""
    m, n, ta = (workload.spec.number(key) for key in ("m", "n", "ta"))
    operands = {
        SRC: Operand(workload.inputs["x"], (1, n)),
        WEIGHTS: Operand(workload.inputs["a"], (n, m), None if ta else Format.TRANSPOSED),
        DST: Operand(workload.out, (1, m)),
    }
    x, a, y = (operand.layout for operand in operands.values())
    return _enter(workload, _plan("matmul", x, a, None, y), operands)


def _transpose(workload: Workload) -> Entry:
    x = Operand(workload.inputs["x"])
    out = Operand(workload.out, x.shape, Format.TRANSPOSED)
    return _enter(workload, _plan_reorder(x.layout, out.layout), {SRC: x, DST: out})


def _slide(workload: Workload, order: Format) -> Entry:
    spec, arrays = workload.spec, workload.inputs
    operands = {
        role: Operand(images, images.transpose(0, 3, 1, 2).shape, Format.CHANNELS_LAST)
        for role, images in ((SRC, arrays["x"]), (DST, workload.out))
    }
    x, out = (_describe(operand.shape, order) for operand in operands.values())
    stride, gaps, pad = _dims(spec.pair("stride", 1)), _dims((0, 0)), _dims(spec.pair("pad"))
    if spec.op == "pool2d":
        pooling, window = POOLINGS[spec.keys["fn"]], _dims(spec.window)
        plan = _plan("pooling_forward", INFERENCE, pooling, x, out, stride, window, gaps, pad, pad)
        return _enter(workload, plan, operands)

    groups, (filters, *rest) = spec.number("groups", 1), arrays["filter"].shape
    operands[WEIGHTS] = Operand(arrays["filter"], (groups, filters // groups, *rest) if groups > 1 else ())
    bias, attributes = None, _create("primitive_attr_create")
    if "epilogue" in spec.keys:
        operands[ROLES["bias"]] = Operand(arrays["bias"])
        bias, after = operands[ROLES["bias"]].layout, _create("post_ops_create")
        _call("post_ops_append_eltwise", after, RELU, c_float(0), c_float(0))
        _call("primitive_attr_set_post_ops", attributes, after)
    layouts = x, _describe(operands[WEIGHTS].shape, Format.ANY), bias, out
    geometry = stride, gaps, pad, pad
    plan = _plan("convolution_forward", INFERENCE, CONVOLUTION_AUTO, *layouts, *geometry, attributes=attributes)
    return _enter(workload, plan, operands)
