"""cumsum, cumprod, scan and diff."""
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import COMPLEX, DTYPES, FLOATS, NUMBERS, REALS, SIGNED, cast, epsilon, sort_of


def some_axis(case, a):
    """NumPy's and Lua's."""
    axis = random.choice([None, *range(len(a.shape)), *range(len(a.shape))])
    return axis, None if axis is None else case.axis(axis, len(a.shape))


def total_dtype(dtype):
    return {"b": "int64", "i": "int64", "u": "uint64"}.get(sort_of(dtype), dtype)


def running_sums(values, dtype, axis):
    values = cast(values, dtype)
    if sort_of(dtype) not in "fc":
        return Result(values.cumsum(axis, values.dtype), dtype)
    gap = epsilon("float32" if dtype in ("float16", "bfloat16") else dtype)[0]
    exact = values.astype("clongdouble" if dtype in COMPLEX else "longdouble").cumsum(axis)
    slack = 16 * gap * numpy.abs(values).astype(float).cumsum(axis)
    return Result(exact.astype(complex if dtype in COMPLEX else float), dtype, ulps=1, slack=slack, signed_zeros=False)


@cases(host=84, device=28, each=DTYPES)
def cumsum(case, dtype):
    a = case.array(dtype, case.shape(), special=sort_of(dtype) not in "fc")
    axis, argument = some_axis(case, a)
    case.expect(f"{a}:cumsum({lua(argument)})", running_sums(a.values, total_dtype(dtype), axis))


@cases(host=56, device=14, each=DTYPES)
def cumsum_with_options(case, dtype):
    a = case.array(random.choice(DTYPES if dtype in COMPLEX else ["bool"] + REALS), case.shape(), special=False)
    axis, argument = some_axis(case, a)
    out = case.array(dtype, [a.values.size] if axis is None else a.shape, writable=True)
    wanted = running_sums(a.values, dtype, axis)
    case.expect(f"{a}:cumsum{lua({'axis': argument, 'dtype': dtype, 'out': out})}", wanted)
    case.expect(out.name, wanted)


@cases(host=12, device=4, each=FLOATS)
def cumsum_spreads_what_is_not_finite(case, dtype):
    values = numpy.random.randint(-2, 3, case.shape(2, empty=False)).astype(float)
    for special in [numpy.inf, -numpy.inf, numpy.nan]:
        values.flat[random.randrange(values.size)] = special
    a = case.array(dtype, values=values)
    axis, argument = some_axis(case, a)
    case.expect(f"{a}:cumsum({lua(argument)})", Result(values.cumsum(axis), dtype))


@cases(host=39, device=13, each=NUMBERS)
def cumprod(case, dtype):
    """Odd integers never wrap to 0, and a few doublings and halvings are exact in any order."""
    shape = case.shape()
    if sort_of(dtype) in "fc":
        values = numpy.random.choice([1, -1] + [1j, -1j] * (dtype in COMPLEX), shape) * numpy.ones(shape)
        values = numpy.array(values)
        for factor in [2, 0.5, 2, 3] if values.size else []:
            values.flat[random.randrange(values.size)] *= factor
    else:
        values = 2 * numpy.random.randint(0, 60, shape) + 1
    a = case.array(dtype, values=values)
    axis, argument = some_axis(case, a)
    wanted = cast(a.values, total_dtype(dtype)).cumprod(axis)
    case.expect(f"{a}:cumprod({lua(argument)})", Result(wanted, total_dtype(dtype), signed_zeros=False))


@cases(host=24, device=8, each=SIGNED + FLOATS)
def running_maximum(case, dtype):
    a = case.array(dtype, case.shape(), special=False)
    axis, argument = some_axis(case, a)
    wanted = numpy.maximum.accumulate(a.values.ravel() if axis is None else a.values, axis or 0)
    case.expect(f"{a}:scan(math.max, {lua(argument)})", Result(wanted, total_dtype(dtype)))


@cases(host=56, device=8, each=DTYPES)
def diff(case, dtype):
    a = case.array(dtype, case.shape(random.randint(1, 3)))
    axis, argument = some_axis(case, a)
    times, wanted = random.choice([None, None, 0, 2, 3]), a.values
    for _ in range(1 if times is None else times):
        wanted = cast(numpy.diff(wanted, axis=-1 if axis is None else axis), dtype)
    case.expect(f"{a}:diff({lua({'axis': argument, 'n': times})})", Result(wanted, dtype))
