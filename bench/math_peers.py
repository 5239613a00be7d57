"""Array math in the peers, as cases for peers.py. An expression names its inputs a, b and c."""
from time import perf_counter as now


def parse(shapes):
    return [tuple(map(int, shape.split("x"))) for shape in str(shapes).split(",")]


def turns(work, inputs, repeats, sync):
    """Where a few calls take long enough to time, the turn is worked out from those."""

    def time_of(count):
        sync()
        start = now()
        for _ in range(count):
            work(*inputs)
        sync()
        return now() - start

    time_of(1)
    count = 1 if time_of(1) > 0.02 else repeats
    while True:
        yield time_of(count) * repeats / count


def function_of(expression, xp, count):
    return eval(f"lambda {', '.join('abc'[:count])}: {expression}", {"xp": xp})


def torch_inputs(dtype, shapes):
    import torch

    return [torch.randn(shape, device="cuda").to(getattr(torch, dtype)) for shape in parse(shapes)]


def compiled_afresh(work):
    import torch

    torch.compiler.reset()
    return torch.compile(work, dynamic=False)


def torch_math(dtype, shapes, expression, repeats, prepare=lambda work: work):
    import torch

    torch.cuda.empty_cache()
    inputs = torch_inputs(dtype, shapes)
    yield from turns(prepare(function_of(expression, torch, len(inputs))), inputs, repeats, torch.cuda.synchronize)


def torch_compiled(dtype, shapes, expression, repeats):
    yield from torch_math(dtype, shapes, expression, repeats, compiled_afresh)


# The functions of row_functions.lua, with the inputs of each.
ROW_FUNCTIONS = {
    "softmax": ("M", "a.softmax(-1)"),
    "log_softmax": ("M", "a.log_softmax(-1)"),
    "rms_norm": ("MR", "xp.rms_norm(a, b.shape, b, 1e-6)"),
    "layer_norm": ("MRR", "xp.layer_norm(a, b.shape, b, c)"),
    "add_rms_norm": ("MMR", "(xp.rms_norm(total := a + b, c.shape, c, 1e-6), total)"),
    "logsumexp": ("M", "a.logsumexp(-1, keepdim=True)"),
}


def torch_rows(name, dtype, rows, columns, repeats, case=torch_math):
    sorts, expression = ROW_FUNCTIONS[name]
    shapes = ",".join(f"{rows}x{columns}" if sort == "M" else str(columns) for sort in sorts)
    yield from case(dtype, shapes, expression, repeats)


def torch_compiled_rows(*arguments):
    yield from torch_rows(*arguments, case=torch_compiled)


def torch_first_softmax(columns):
    import torch
    from torch._inductor.utils import fresh_inductor_cache

    x = torch.zeros(4, columns, device="cuda")
    while True:
        with fresh_inductor_cache():
            start = now()
            assert compiled_afresh(lambda a: a.softmax(-1))(x)[0, 0] > 0
            seconds = now() - start
        yield seconds


def cupy_math(dtype, shapes, expression, repeats):
    import cupy as cp

    cp.get_default_memory_pool().free_all_blocks()
    inputs = [cp.random.standard_normal(shape, cp.float32).astype(dtype) for shape in parse(shapes)]
    yield from turns(function_of(expression, cp, len(inputs)), inputs, repeats, cp.cuda.Device().synchronize)
