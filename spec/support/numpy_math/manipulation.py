"""Joining and rearranging."""
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import DTYPES, cast, promote


def some_array(case, least_rank=0):
    return case.array(random.choice(DTYPES), case.shape(random.randint(least_rank, 3), most=4000 if case.on_device else 60))


def some_axes(case, rank, count=None):
    """As NumPy's and as Lua's."""
    axes = random.sample(range(rank), random.randint(0, rank) if count is None else count)
    return tuple(axes), [case.axis(axis, rank) for axis in axes]


@cases(host=40, device=6, each=["concat", "stack"])
def joining(case, name):
    is_new = name == "stack"
    shape, arrays = case.shape(random.randint(not is_new, 3), most=4000 if case.on_device else 40), []
    axis, dtypes = random.randrange(len(shape) + is_new), random.sample(DTYPES, 2)
    for _ in range(random.randint(1, 3)):
        own = [random.randint(0, 5) if i == axis and not is_new else n for i, n in enumerate(shape)]
        arrays.append(case.array(random.choice(dtypes), own))
    dtype = promote(*[a.dtype for a in arrays])
    joined = (numpy.stack if is_new else numpy.concatenate)([cast(a.values, dtype) for a in arrays], axis)
    case.expect(f"cuda.{name}({lua(arrays)}, {case.axis(axis, len(shape) + is_new)})", Result(joined, dtype))


@cases(host=30, device=3)
def views(case):
    a = some_array(case)
    rank = len(a.shape)
    (axes, named), new = some_axes(case, rank), random.randint(0, rank)
    places, named_places = some_axes(case, rank, len(axes))
    for text, values in {
        "flip()": numpy.flip(a.values),
        f"flip{lua({'axis': named})}": numpy.flip(a.values, axes),
        "squeeze()": a.values.squeeze(),
        f"expand_dims({case.axis(new, rank + 1)})": numpy.expand_dims(a.values, new),
        f"expand_dims({new + 1}):squeeze({new + 1})": a.values,
        f"moveaxis({lua(named)}, {lua(named_places)})": numpy.moveaxis(a.values, axes, places),
    }.items():
        case.expect(f"{a}:{text}", Result(values, a.dtype))
    if axes and a.shape[axes[0]] < 9:
        parts = [Result(part, a.dtype) for part in numpy.moveaxis(a.values, axes[0], 0)]
        case.expect(f"table.unpack({a}:unstack({named[0]}))", *parts)
    b = case.array("int8", case.broadcastable(a.shape))
    case.expect(f"cuda.broadcast_arrays({b}, {a})", numpy.broadcast_to(b.values, a.shape), Result(a.values, a.dtype))


@cases(host=20, device=3)
def roll(case):
    a = some_array(case, 1)
    axes, named = some_axes(case, len(a.shape), random.randint(1, len(a.shape)))
    shifts = [random.randint(-12, 12) for _ in axes]
    case.expect(f"{a}:roll({shifts[0]})", Result(numpy.roll(a.values, shifts[0]), a.dtype))
    case.expect(f"{a}:roll({lua(shifts)}, {lua({'axis': named})})", Result(numpy.roll(a.values, shifts, axes), a.dtype))


@cases(host=20, device=3)
def tile(case):
    a, counts = some_array(case), [random.choice([0, 1, 1, 2, 2, 3]) for _ in range(random.randint(0, 4))]
    case.expect(f"{a}:tile{lua(counts)}", Result(numpy.tile(a.values, counts), a.dtype))


@cases(host=30, device=4)
def repeat_each(case):
    a, count = some_array(case), random.randint(0, 3)
    axis = random.choice([None, *range(len(a.shape))])
    named = lua(None if axis is None else case.axis(axis, len(a.shape)))
    counts = case.array("int16", values=numpy.random.randint(0, 4, a.values.size if axis is None else a.shape[axis]))
    case.expect(f"{a}:repeat_each({count}, {named})", Result(numpy.repeat(a.values, count, axis), a.dtype))
    case.expect(f"{a}:repeat_each({counts}, {named})", Result(numpy.repeat(a.values, counts.values, axis), a.dtype))


@cases(host=24, device=4, each=["tril", "triu"])
def triangles(case, name):
    a, k = some_array(case, 2), random.choice([None, -9, -2, -1, 1, 2, 9])
    case.expect(f"{a}:{name}({lua(k)})", Result(getattr(numpy, name)(a.values, k or 0), a.dtype))


@cases(host=16, device=3, each=["bool", "int8", "uint64", "float32"])
def unique(case, dtype):
    a = case.array(dtype, values=numpy.random.randint(0, random.choice([1, 5, 100]), case.shape()))
    case.expect(f"{a}:unique()", Result(numpy.unique(a.values), dtype))
