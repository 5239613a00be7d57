"""The peers' side of the benchmarks, each used as its documentation recommends.

Reads "prepare CASE ARGS" and "turn CASE" from stdin. A case is a generator: it sets up, then
yields the seconds of one turn at a time, checking its result outside the timed part. Preparing a case
again replaces it, unless the two have different tags, as in "CASE:32".
"""
import importlib.metadata
import inspect
import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter as now

sys.dont_write_bytecode = True
os.environ["NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS"] = "0"

from math_peers import *  # cases, which serve finds by name
from search_peers import *

SOURCE = Path(__file__).with_name("kernels.cu").read_text()


def core_setup(name):
    import cupy as cp
    import numpy as np
    from cuda.core import Device, LaunchConfig, Program, ProgramOptions

    device = Device()
    device.set_current()
    options = ProgramOptions(arch=f"sm_{device.arch}", std="c++17")
    kernel = Program(SOURCE, code_type="c++", options=options).compile("cubin").get_kernel(name)
    one, count = cp.ones(1, cp.float32), cp.zeros(1, cp.float32)
    device.sync()
    arguments = (np.int32(1), one.data.ptr, count.data.ptr, np.int32(1))
    config = LaunchConfig(grid=4, cluster=2, block=32)
    return device.create_stream(), config, kernel, arguments, (one, count)


def cupy_setup(name):
    """CuPy's launch has no cluster option, so its kernel carries the size."""
    import cupy as cp

    kernel = cp.RawKernel(SOURCE.replace("void ", "void __cluster_dims__(2, 1, 1) "), name)
    one, count = cp.ones(1, cp.float32), cp.zeros(1, cp.float32)
    cp.cuda.Device().synchronize()
    return cp.cuda.Stream(non_blocking=True), kernel, (cp.int32(1), one, count, cp.int32(1)), count


def take_count(count):
    import cupy as cp

    value = count.item()
    count.fill(0)
    cp.cuda.Device().synchronize()
    return value


def core_launch(name, launches):
    from cuda.core import launch

    stream, config, kernel, arguments, (_one, count) = core_setup(name)
    arguments *= 4 if name == "sixteen" else 1
    while True:
        start = now()
        for _ in range(launches):
            launch(stream, config, kernel, *arguments)
        seconds = now() - start
        stream.sync()
        assert take_count(count) == launches
        yield seconds


def cupy_launch(name, launches):
    stream, kernel, arguments, count = cupy_setup(name)
    arguments *= 4 if name == "sixteen" else 1
    while True:
        with stream:
            start = now()
            for _ in range(launches):
                kernel((8,), (32,), arguments)
            seconds = now() - start
        stream.synchronize()
        assert take_count(count) == launches
        yield seconds


def core_round_trip(trips):
    import numpy as np
    from cuda.core import LegacyPinnedMemoryResource, launch

    stream, config, kernel, (step, one, _, limit), _kept = core_setup("four")
    buffer = LegacyPinnedMemoryResource().allocate(4)
    pinned = np.from_dlpack(buffer).view(np.float32)
    while True:
        pinned[0] = 0
        start = now()
        for _ in range(trips):
            launch(stream, config, kernel, step, one, buffer, limit)
            stream.sync()
            value = pinned[0]
        seconds = now() - start
        assert value == trips
        yield seconds


def cupy_round_trip(trips):
    import cupyx
    import numpy as np

    stream, kernel, (step, one, _, limit), _ = cupy_setup("four")
    pinned = cupyx.zeros_pinned(1, np.float32)
    arguments = (step, one, np.uint64(pinned.ctypes.data), limit)
    while True:
        pinned[0] = 0
        with stream:
            start = now()
            for _ in range(trips):
                kernel((8,), (32,), arguments)
                stream.synchronize()
                value = pinned[0]
            seconds = now() - start
        assert value == trips
        yield seconds


def replays(graph, stream, wait, count, launches, times):
    while True:
        start = now()
        for _ in range(times):
            graph.launch(stream)
            wait()
        seconds = now() - start
        assert take_count(count) == launches * times
        yield seconds


def core_graph(launches, times):
    from cuda.core import launch

    stream, config, kernel, arguments, (_one, count) = core_setup("four")
    builder = stream.create_graph_builder().begin_building()
    for _ in range(launches):
        launch(builder, config, kernel, *arguments)
    yield from replays(builder.end_building().complete(), stream, stream.sync, count, launches, times)


def cupy_graph(launches, times):
    stream, kernel, arguments, count = cupy_setup("four")
    kernel.compile()
    with stream:
        stream.begin_capture()
        for _ in range(launches):
            kernel((8,), (32,), arguments)
        graph = stream.end_capture()
    yield from replays(graph, stream, stream.synchronize, count, launches, times)


def repeated(work, size, times):
    while True:
        start = now()
        for _ in range(times):
            work(size)
        yield now() - start


def cupy_pinned(size, times):
    import cupy as cp

    yield from repeated(cp.cuda.alloc_pinned_memory, size, times)


def cupy_device(size, times):
    import cupy as cp

    yield from repeated(cp.cuda.alloc, size, times)


def cupy_upload(size, kind):
    import cupy as cp
    import cupyx
    import numpy as np

    host = (cupyx.empty_pinned if kind == "pinned" else np.empty)(size, np.uint8)
    host[:] = 7
    device = cp.empty(size, cp.uint8)
    while True:
        device.fill(0)
        cp.cuda.Device().synchronize()
        start = now()
        device.set(host)
        cp.cuda.Device().synchronize()
        seconds = now() - start
        assert device[-1].item() == 7
        yield seconds


def numba_kernel(name):
    import cupy as cp
    from lua_kernels.numba_kernels import case
    from numba import cuda

    launch, arguments, is_right = case(name)
    arguments = [cuda.as_cuda_array(a) if isinstance(a, cp.ndarray) else a for a in arguments]
    launch(*arguments)
    assert is_right(), name
    while True:
        launch(*arguments)
        pairs = [[cp.cuda.Event() for _ in range(2)] for _ in range(5)]
        for start, finish in pairs:
            start.record()
            launch(*arguments)
            finish.record()
        cuda.synchronize()
        yield sorted(cp.cuda.get_elapsed_time(*pair) for pair in pairs)[2] / 1000


def numba_first_launch():
    from lua_kernels import numba_kernels

    command, cold = [sys.executable, numba_kernels.__file__], dict(os.environ, CUDA_CACHE_DISABLE="1")
    while True:
        yield float(subprocess.check_output(command, env=cold))


def numba_launch(launches):
    import numpy as np
    from lua_kernels.numba_kernels import saxpy
    from numba import cuda

    launch, a = saxpy[1, 256], np.float32(2)
    x, y = (cuda.to_device(np.ones(256, np.float32)) for _ in range(2))
    while True:
        start = now()
        for _ in range(launches):
            launch(a, x, y)
        seconds = now() - start
        cuda.synchronize()
        yield seconds


def torch_softmax(rows, columns, compiled=False):
    import torch

    def softmax(x):
        return torch.softmax(x, -1)

    work = torch.compile(softmax, dynamic=False) if compiled else softmax
    x = torch.rand(rows, columns, device="cuda") * 16 - 8
    torch.testing.assert_close(work(x)[:2].double(), softmax(x[:2].double()), rtol=1e-4, atol=0)
    while True:
        work(x)
        pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(5)]
        for start, finish in pairs:
            start.record()
            work(x)
            finish.record()
        torch.cuda.synchronize()
        yield sorted(start.elapsed_time(finish) for start, finish in pairs)[2] / 1000


def torch_compiled_softmax(rows, columns):
    yield from torch_softmax(rows, columns, compiled=True)


def numpy_read(length):
    import numpy as np

    array = np.ones(length, np.float32)
    while True:
        start = now()
        for i in range(length):
            value = array[i]
        seconds = now() - start
        assert value == 1
        yield seconds


def loads(load, count, release=lambda: None):
    while True:
        start = now()
        arrays = load()
        seconds = now() - start
        assert len(arrays) == count
        del arrays
        release()
        yield seconds


def safetensors_to_device(path, count, **options):
    import torch
    from safetensors.torch import load_file

    def load():
        tensors = load_file(path, device="cuda", **options)
        torch.cuda.synchronize()
        return tensors

    yield from loads(load, count, torch.cuda.empty_cache)


def safetensors_by_pread(path, count):
    from safetensors.torch import load_file

    if "backend" not in inspect.signature(load_file).parameters:
        raise ImportError("this safetensors has only one backend")
    yield from safetensors_to_device(path, count, backend="pread")


def safetensors_to_host(path, count):
    """PyTorch's loader would only map the file, and read it when a tensor is used."""
    from safetensors.numpy import load_file

    yield from loads(lambda: load_file(path), count)


def numpy_npz(path, count):
    import numpy as np

    yield from loads(lambda: dict(np.load(path)), count)


def versions():
    found = []
    for package in ("cuda-core", "cupy-cuda13x", "cupy-cuda12x", "torch", "numba-cuda", "numpy", "safetensors",
                    "sentence-transformers"):
        try:
            found.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            pass
    return ", ".join(found) or "absent"


def serve():
    replies, sys.stdout = sys.stdout, sys.stderr
    cases = {}
    for line in sys.stdin:
        command, *words = line.split()
        if command == "versions":
            reply = versions()
        elif command == "turn":
            reply = next(cases[words[0]])
        else:
            case = globals()[words[0].partition(":")[0]]
            cases[words[0]] = case(*(int(w) if w.isdigit() else w for w in words[1:]))
            try:
                reply = next(cases[words[0]])
            except ImportError:
                reply = "absent"
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    serve()
