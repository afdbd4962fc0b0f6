"""Launches a kernel of a raw export from Python, with nothing but the manifest and the device's driver.

Usage: launch_raw.py FOLDER [NAME=NUMBER | NAME=FILE]...

Numbers are scalars and sizes. A file holds an array's raw bytes: it is read if it is there, and an output is written
to it. This takes buffers and scalars, which is all that most kernels have.
"""

import ctypes as c
import json
import struct
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Pointer, Size = c.c_void_p, c.c_size_t
CODES = {"f32": "f", "f64": "d", "i32": "i", "i64": "q", "u32": "I", "u64": "Q"}
FUNCTIONS = {"cdiv": lambda a, b: -(-a // b), "min": min, "max": max}


def check(code: int) -> None:
    if code != 0:
        sys.exit(f"the driver failed with {code}")


class Cpu:
    def __init__(self, binary: Path) -> None:
        self.library = c.CDLL(str(binary.resolve()))
        self.arrays: list[Any] = []

    def upload(self, data: bytes) -> int:
        self.arrays.append(c.create_string_buffer(len(data) + 256))
        address = (c.addressof(self.arrays[-1]) + 255) // 256 * 256
        c.memmove(address, data, len(data))
        return address

    def download(self, memory: int, size: int) -> bytes:
        return c.string_at(memory, size)

    def launch(self, step: Json, grid: list[int], args: list[bytes]) -> None:
        words = b"".join(arg.ljust(8, b"\0") for arg in args)
        self.library[step["name"]](words, c.c_int64(0), c.c_int64(grid[0]))


class OpenCl:
    def __init__(self, binary: Path) -> None:
        self.cl = cl = c.CDLL("libOpenCL.so.1")
        for name in ("Context", "CommandQueue", "ProgramWithBinary", "Kernel", "Buffer"):
            getattr(cl, f"clCreate{name}").restype = Pointer
        platform, device, data = Pointer(), Pointer(), binary.read_bytes()
        check(cl.clGetPlatformIDs(1, c.byref(platform), None))
        check(cl.clGetDeviceIDs(platform, c.c_uint64(0xFFFFFFFF), 1, c.byref(device), None))
        self.context = Pointer(cl.clCreateContext(None, 1, c.byref(device), None, None, None))
        self.queue = Pointer(cl.clCreateCommandQueue(self.context, device, c.c_uint64(0), None))
        image = c.byref(Size(len(data))), c.byref(c.c_char_p(data))
        self.program = Pointer(cl.clCreateProgramWithBinary(self.context, 1, c.byref(device), *image, None, None))
        check(cl.clBuildProgram(self.program, 0, None, b"", None, None))

    def upload(self, data: bytes) -> int:
        copy_from_host = c.c_uint64(32)
        return int(self.cl.clCreateBuffer(self.context, copy_from_host, Size(len(data)), data, None))

    def download(self, memory: int, size: int) -> bytes:
        data = c.create_string_buffer(size)
        check(self.cl.clEnqueueReadBuffer(self.queue, Pointer(memory), 1, Size(0), Size(size), data, 0, None, None))
        return data.raw

    def launch(self, step: Json, grid: list[int], args: list[bytes]) -> None:
        kernel = Pointer(self.cl.clCreateKernel(self.program, step["name"].encode(), None))
        for index, arg in enumerate(args):
            check(self.cl.clSetKernelArg(kernel, index, Size(len(arg)), arg))
        block = (Size * 3)(*step["block"])
        threads = (Size * 3)(*(a * b for a, b in zip(grid, block, strict=True)))
        check(self.cl.clEnqueueNDRangeKernel(self.queue, kernel, 3, None, threads, block, 0, None, None))


class Cuda:
    def __init__(self, binary: Path) -> None:
        self.cu = cu = c.CDLL("libcuda.so.1")
        context, self.module = Pointer(), Pointer()
        check(cu.cuInit(0))
        check(cu.cuDevicePrimaryCtxRetain(c.byref(context), 0))
        check(cu.cuCtxPushCurrent_v2(context))
        check(cu.cuModuleLoadData(c.byref(self.module), binary.read_bytes()))

    def upload(self, data: bytes) -> int:
        memory = c.c_uint64()
        check(self.cu.cuMemAlloc_v2(c.byref(memory), Size(len(data))))
        check(self.cu.cuMemcpyHtoDAsync_v2(memory, data, Size(len(data)), None))
        check(self.cu.cuStreamSynchronize(None))
        return memory.value

    def download(self, memory: int, size: int) -> bytes:
        data = c.create_string_buffer(size)
        check(self.cu.cuMemcpyDtoHAsync_v2(data, Pointer(memory), Size(size), None))
        check(self.cu.cuStreamSynchronize(None))
        return data.raw

    def launch(self, step: Json, grid: list[int], args: list[bytes]) -> None:
        function, allow_shared = Pointer(), 8
        check(self.cu.cuModuleGetFunction(c.byref(function), self.module, step["name"].encode()))
        check(self.cu.cuFuncSetAttribute(function, allow_shared, step["shared_bytes"]))
        starts = (c.c_char_p * len(args))(*args)
        check(self.cu.cuLaunchKernel(function, *grid, *step["block"], step["shared_bytes"], None, starts, None))


def covers(kernel: Json, given: dict[str, str]) -> bool:
    return all(size["least"] <= int(given.get(size["name"], size["least"])) <= size["most"] for size in kernel["sizes"])


def main() -> None:
    folder = Path(sys.argv[1])
    given = dict(word.split("=", 1) for word in sys.argv[2:])
    kernel = next(each for each in json.loads((folder / "manifest.json").read_text())["kernels"] if covers(each, given))
    backends: dict[str, type[Cpu | OpenCl | Cuda]] = {"cpu": Cpu, "opencl": OpenCl, "cuda": Cuda}
    device = backends[kernel["backend"]](folder / kernel["binary"])
    values = {each["name"]: json.loads(given.get(each["name"], str(each["value"]))) for each in kernel["variables"]}

    def evaluate(term: str | float) -> Any:
        return eval(term, FUNCTIONS | values) if isinstance(term, str) else term

    def upload(buffer: Json) -> int:
        file = Path(given.get(buffer["name"], ""))
        return device.upload((file.read_bytes() if file.is_file() else b"").ljust(buffer["bytes"] + 1, b"\0"))

    def pack(arg: Json) -> bytes:
        if arg["kind"] == "scalar":
            return struct.pack(CODES[arg["dtype"]], evaluate(arg["value"]))
        item_bytes = int(kernel["buffers"][arg["buffer"]]["dtype"].lstrip("bfiu")) // 8
        return struct.pack("Q", memory[arg["buffer"]] + evaluate(arg["offset"]) * item_bytes)

    memory = [upload(buffer) for buffer in kernel["buffers"]]
    for step in kernel["steps"]:
        if step["kind"] != "launch" or step["cluster"]:
            sys.exit("this example takes only plain launches")
        if all(grid := [evaluate(blocks) for blocks in step["grid"]]):
            device.launch(step, grid, [pack(arg) for arg in step["args"]])
    for buffer, array in zip(kernel["buffers"], memory, strict=True):
        if buffer["role"] in ("out", "inout"):
            Path(given[buffer["name"]]).write_bytes(device.download(array, evaluate(buffer["used_bytes"])))


if __name__ == "__main__":
    main()
