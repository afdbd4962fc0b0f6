"""What a spec's arrays are, for the keys that the tables use. Windows are always over channels-last images."""

import ast
import math
import re
import shlex
from dataclasses import dataclass

Shape = tuple[int, ...]

EPS = 1e-5
BIAS_RELU = "relu(acc + bias)"
SPARSE_VECTORS = {"spmv": ("x", "y"), "trsv": ("b", "x")}  # each op's input and output
MATRIX_ARRAYS = ("matrix_offsets", "matrix_columns", "matrix_values")


@dataclass(frozen=True)
class Spec:
    op: str
    keys: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        op, *words = shlex.split(text)
        return cls(op, dict(word.split("=", 1) for word in words))

    def __str__(self) -> str:
        return " ".join([self.op, *(f"{key}={shlex.quote(value)}" for key, value in self.keys.items())])

    def number(self, key: str, default: int = 0) -> int:
        return int(self.keys.get(key, default))

    def dims(self, key: str = "shape") -> Shape:
        return tuple(map(int, self.keys.get(key, self.keys["shape"]).split(",")))

    def pair(self, key: str, default: int = 0) -> tuple[int, int]:
        """Along the height and the width."""
        down = self.number(key, default)
        return down, self.number(f"{key}_w", down)

    def shrunk(self, most: int) -> "Spec":
        """With no extent over `most`; or with a matrix of a grid that has none."""
        if "matrix" in self.keys:
            return Spec(self.op, self.keys | {"matrix": f"stencil5-{most}"})
        sizes = {key: value for key, value in self.keys.items() if re.fullmatch(r"[mn]|groups|.*shape", key)}
        small = {key: ",".join(str(min(int(dim), most)) for dim in value.split(",")) for key, value in sizes.items()}
        return Spec(self.op, self.keys | small)

    @property
    def is_sparse(self) -> bool:
        return self.op in SPARSE_VECTORS

    @property
    def constants(self) -> tuple[str, ...]:
        """The inputs that are given to the plan."""
        return MATRIX_ARRAYS if self.is_sparse else tuple(self.keys.get("constant", "").split())

    @property
    def axes(self) -> Shape:
        """That are reduced."""
        return (self.number("axis"),) if "axis" in self.keys else tuple(range(len(self.dims())))

    @property
    def is_training(self) -> bool:
        return self.keys.get("mode") == "training"

    @property
    def window(self) -> Shape:
        return self.dims("filter_shape")[2:] if self.op == "conv2d" else self.pair("window")

    @property
    def inputs(self) -> dict[str, Shape]:
        if self.op == "gemv":
            m, n = self.number("m"), self.number("n")
            return {"a": (n, m) if self.number("ta") else (m, n), "x": (n,)}
        if self.op == "transpose":
            return {"x": (self.number("m"), self.number("n"))}
        shape = self.dims()
        match self.op:
            case "map":
                names = re.findall(r"\b[a-z]\w*\b(?!\()", self.keys["expr"])
                return {name: self.dims(f"{name}_shape") for name in names}
            case "layernorm":
                return {"x": shape, "scale": shape[-1:]} | ({} if self.number("rms") else {"shift": shape[-1:]})
            case "batchnorm":
                return {"x": shape} | dict.fromkeys(("scale", "shift", "mean", "var"), shape[1:2])
            case "metrics":
                return {"truth": shape, "pred": shape}
            case "conv2d":
                weights = self.dims("filter_shape")
                return {"x": shape, "filter": weights} | ({"bias": weights[:1]} if "epilogue" in self.keys else {})
        return {"x": shape}

    @property
    def zeros(self) -> dict[str, Shape]:
        """Inputs that kjit must be given, and that its peers do without."""
        return {"shift": self.dims()[-1:]} if self.number("rms") else {}

    @property
    def output(self) -> tuple[str, Shape]:
        if self.is_sparse:
            return SPARSE_VECTORS[self.op][1], (self.number("n" if self.op == "trsv" or self.number("trans") else "m"),)
        if self.op == "gemv":
            return "y", (self.number("m"),)
        if self.op == "transpose":
            return "out", self.inputs["x"][::-1]
        shape = self.dims()
        match self.op:
            case "reduce":
                shape = tuple(dim for axis, dim in enumerate(shape) if axis not in self.axes)
            case "metrics":
                shape = (shape[0], 4)
            case "conv2d" | "pool2d":
                sides = zip(shape[1:3], self.window, self.pair("stride", 1), self.pair("pad"), strict=True)
                places = [(size + 2 * pad - window) // stride + 1 for size, window, stride, pad in sides]
                shape = (shape[0], *places, self.dims("filter_shape")[0] if self.op == "conv2d" else shape[3])
        return "out", shape

    @property
    def bytes(self) -> int:
        """That must move, in f32 unless sparse: each array once."""
        if self.is_sparse:
            n, nnz = self.number("n"), self.number("nnz")
            m, value_bytes = self.number("m", n), 4 if self.keys["dtype"] == "f32" else 8
            return 4 * (m + 1 + nnz) + value_bytes * (nnz + m + n)
        return 4 * sum(map(math.prod, [*self.inputs.values(), self.output[1]]))

    @property
    def flops(self) -> int:
        """Of a sparse op, with the mirror images beside a full diagonal; or of a window op, done directly."""
        if self.is_sparse:
            nnz = self.number("nnz")
            return 2 * (2 * nnz - self.number("n") if self.number("symmetric") else nnz)
        each = 2 * math.prod(self.dims("filter_shape")[1:]) if self.op == "conv2d" else math.prod(self.window)
        return each * math.prod(self.output[1])

    @property
    def chain(self) -> tuple[str, list[tuple[str, str]]]:
        """A map's first operand, and each step that follows: a function, and its second operand if it has one."""
        node = ast.parse(self.keys["expr"], mode="eval").body
        steps: list[tuple[str, str]] = []
        while not isinstance(node, ast.Name):
            if isinstance(node, ast.BinOp):
                steps.append(({ast.Add: "add", ast.Mult: "multiply"}[type(node.op)], ast.unparse(node.right)))
                node = node.left
            elif isinstance(node, ast.Call):
                steps.append((ast.unparse(node.func), ""))
                [node] = node.args
            else:
                raise ValueError(f"'{self.keys['expr']}' is not a chain")
        return node.id, steps[::-1]
