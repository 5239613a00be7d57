"""Array math in the peers, as cases for peers.py. An expression names its inputs a, b and c."""
from time import perf_counter as now


def parse(shapes):
    return [tuple(map(int, shape.split("x"))) for shape in str(shapes).split(",")]


def turns(work, inputs, repeats, sync):
    while True:
        sync()
        start = now()
        for _ in range(repeats):
            work(*inputs)
        sync()
        yield now() - start


def function_of(expression, xp, count):
    return eval(f"lambda {', '.join('abc'[:count])}: {expression}", {"xp": xp})


def torch_inputs(dtype, shapes):
    import torch

    return [torch.randn(shape, device="cuda").to(getattr(torch, dtype)) for shape in parse(shapes)]


def torch_math(dtype, shapes, expression, repeats):
    import torch

    torch.cuda.empty_cache()
    inputs = torch_inputs(dtype, shapes)
    yield from turns(function_of(expression, torch, len(inputs)), inputs, repeats, torch.cuda.synchronize)


def cupy_math(dtype, shapes, expression, repeats):
    import cupy as cp

    cp.get_default_memory_pool().free_all_blocks()
    inputs = [cp.random.standard_normal(shape, cp.float32).astype(dtype) for shape in parse(shapes)]
    yield from turns(function_of(expression, cp, len(inputs)), inputs, repeats, cp.cuda.Device().synchronize)
