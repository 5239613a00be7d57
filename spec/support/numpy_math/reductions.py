"""Reductions, over every axis, one, or several."""
import itertools
import math
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import COMPLEX, DTYPES, FLOATS, NUMBERS, breadth, cast, epsilon, random_values, sort_of, special_values, to_float, to_real

ORDERING = ["min", "max", "argmin", "argmax"]
NAMES = ["sum", "prod", "mean", "var", "std", "any", "all", "count_nonzero"] + ORDERING

# Long rows, long columns and many short ones each take their own way through the GPU.
LONG_SHAPES = [[1000003], [2**20], [3, 70001], [70001, 3], [4, 65536], [30000, 16], [600, 700], [512, 1024], [40, 50, 130]]


def some_values(name, dtype, shape):
    """Those whose result does not depend on the order of the work, beyond rounding."""
    draw = numpy.random
    if name in ("any", "all"):  # so that both answers occur
        is_rare = draw.random(shape) < 1 / random.choice([*shape, math.prod(shape), 2] if all(shape) else [2])
        return numpy.where(is_rare == (name == "any"), random_values(dtype, shape) + cast(name == "all", dtype), cast(0, dtype))
    if sort_of(dtype) not in "fc":
        values = random_values(dtype, shape, special=name not in ("var", "std") and random.random() < 0.5)
        return values | cast(1, dtype) if name == "prod" and dtype != "bool" else values
    values = random_values(dtype, shape, special=False)
    if name == "prod":
        values = numpy.exp(values / (4 * math.sqrt(values.size + 1))) * draw.choice([-1, 1], shape)
    elif name in ("var", "std") and random.random() < 0.3:
        values = values + 100  # a sum of plain squares would cancel
    values = cast(values, dtype)
    rare = special_values(to_real(dtype)) if name in ORDERING else [0.0, math.nan] + [math.inf, -math.inf] * (dtype in FLOATS)
    for _ in range(random.choice([0, 0, 1, 3]) if values.size else 0):
        values.flat[random.randrange(values.size)] = random.choice(rare)
    return values


def total(name, rows, dtype):
    if sort_of(dtype) not in "fc":
        return Result(getattr(numpy, name)(cast(rows, dtype), axis=-1, dtype=dtype), dtype)
    wide, gap = cast(rows, dtype).astype("complex128" if dtype in COMPLEX else "float64"), working_gap(dtype)
    values, length = getattr(numpy, name)(wide, axis=-1), rows.shape[-1]
    size = abs(wide).sum(axis=-1) * 8 if name == "sum" else abs(values) * (length + 2)
    return Result(values, dtype, ulps=1, slack=gap * finite(size), signed_zeros=False, ignore=is_broken(values))


def working_gap(dtype):
    """Floats of 16 bits are accumulated in float32."""
    return epsilon("float64" if to_real(dtype) == "float64" else "float32")[0]


def finite(values):
    return numpy.nan_to_num(values, posinf=0)


def is_broken(values):
    """Which parts of a complex result a NaN reaches depends on the formula."""
    return numpy.iscomplexobj(values) & numpy.isnan(values)


def statistic(name, rows, dtype, correction):
    dtype, length = to_float(dtype), rows.shape[-1]
    wide = rows.astype("complex128" if dtype in COMPLEX else "float64")
    sums = wide.sum(axis=-1, keepdims=True)
    mean = numpy.array(sums.view("float64") / numpy.float64(length)).view(wide.dtype)
    slack = 8 * working_gap(dtype) * finite(abs(wide).sum(axis=-1) / max(length, 1))
    if name == "mean":
        return Result(mean[..., 0], dtype, ulps=2, slack=slack, signed_zeros=False)
    values = (abs(wide - mean) ** 2).sum(axis=-1) / numpy.float64(max(length - correction, 0))
    deviation = numpy.sqrt(finite(values))
    slack = 4 * (slack + 8 * working_gap(dtype) * deviation)
    if name == "std":
        return Result(numpy.sqrt(values), to_real(dtype), ulps=2, slack=slack)
    return Result(values, to_real(dtype), ulps=2, slack=slack * (2 * deviation + slack))


def reduced(name, rows, dtype, options):
    """The result over the last axis."""
    if name in ("sum", "prod"):
        return total(name, rows, options.get("dtype") or {"b": "int64", "i": "int64", "u": "uint64"}.get(sort_of(dtype), dtype))
    if name in ("mean", "var", "std"):
        return statistic(name, rows, dtype, options.get("correction", 0))
    if name in ("min", "max"):
        return Result(getattr(numpy, name)(rows, axis=-1), dtype, signed_zeros=False)
    if name in ORDERING:
        return Result(getattr(numpy, name)(rows, axis=-1) + 1, "int64")
    return Result(getattr(numpy, name)(cast(rows, "bool"), axis=-1), "int64" if name == "count_nonzero" else "bool")


def some_axes(rank):
    """None for all, or else a list."""
    if rank == 0 or random.random() < 0.25:
        return None
    return random.sample(range(rank), random.choice([1, 1, random.randint(1, rank)]))


def check(case, name, a, axes, **options):
    rank, keepdims = len(a.shape), random.random() < 0.3
    folded = sorted(range(rank) if axes is None else axes)
    kept = [axis for axis in range(rank) if axis not in folded]
    shape = [1 if axis in folded else a.shape[axis] for axis in (range(rank) if keepdims else kept)]
    rows = a.values.transpose(kept + folded).reshape(shape + [math.prod(a.shape[axis] for axis in folded)]).copy()

    given = axes and [case.axis(axis, rank) for axis in axes]
    given = given[0] if given and len(given) == 1 and random.random() < 0.8 else given
    table = {"axis": given, "keepdims": keepdims or None, **options}
    call = f"{a}:{name}({lua(table if keepdims or options or isinstance(given, list) else given)})"
    if name in ORDERING and a.dtype in COMPLEX:
        return case.refuses("no order", call)
    if name in ORDERING and rows.shape[-1] == 0:
        return case.refuses("no element", call)
    result = reduced(name, rows, a.dtype, options)
    result.as_value = axes is None and not keepdims
    case.expect(call, result)


def check_on_shape(case, name, dtype, shape, /, **options):
    a = case.array(dtype, values=some_values(name, dtype, shape))
    check(case, name, a, some_axes(len(shape)), **options)


@cases(host=500, device=72, each=itertools.product(NAMES, DTYPES))
def every_dtype(case, item):
    check_on_shape(case, *item, case.shape())


@cases(host=12, device=36, each=NAMES)
def long_axes(case, name):
    shape = random.choice(LONG_SHAPES if case.on_device else [[9001], [2, 4100], [4100, 2]])
    check_on_shape(case, name, random.choice(["float32", "float32", "bfloat16", "float64", "int32", "uint8"]), shape)


@cases(host=60, device=12, each=NAMES)
def broadcast_views(case, name):
    shape, dtype = case.shape(rank=random.randint(1, 3), most=60), random.choice(DTYPES)
    a, wider = case.array(dtype, values=some_values(name, dtype, shape)), [3] + [4 if n == 1 else n for n in shape]
    view = case.define(f"{a}:broadcast_to{lua(wider)}", dtype, numpy.broadcast_to(a.values, wider))
    check(case, name, view, some_axes(len(wider)))


@cases(host=48, device=12, each=NAMES)
def empty_axes(case, name):
    check_on_shape(case, name, random.choice(DTYPES), random.choice([[0], [0, 3], [3, 0], [2, 0, 3]]))


@cases(host=60, device=12, each=["var", "std"])
def correction(case, name):
    check_on_shape(case, name, random.choice(DTYPES), case.shape(), correction=random.choice([1, 1, 1.5, 2]))


@cases(host=80, device=14, each=["sum", "sum", "prod"])
def given_dtype(case, name):
    dtype = random.choice(DTYPES)
    fitting = [each for each in NUMBERS if breadth(each) >= breadth(dtype)]
    if breadth(dtype) < 2:  # large integers would overflow a float, at a point that depends on the order
        fitting = [each for each in fitting if breadth(each) < 2 or name == "sum" and each in ("float32", "float64")]
    check_on_shape(case, name, dtype, case.shape(), dtype=random.choice(fitting))
