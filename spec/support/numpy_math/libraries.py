"""matmul and the Fourier transforms."""
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import COMPLEX, DTYPES, FLOATS, REALS, breadth, cast, epsilon, promote, sort_of, to_real


def operands(case, left, right):
    extents = [1, 2, 3, 5, 8] + [16, 31, 64, 65, 128, 136] * case.on_device
    rows, depth, columns = (0 if random.random() < 0.02 else random.choice(extents) for _ in range(3))
    batch = [random.randint(1, 3) for _ in range(random.choice([0, 0, 1, 1, 2, 3]))]
    shapes = [[depth] if random.random() < 0.15 else case.broadcastable(batch) + matrix for matrix in ([rows, depth], [depth, columns])]
    is_whole = breadth(promote(left, right)) < 2
    return [case.array(dtype, shape, special=is_whole) for dtype, shape in zip([left, right], shapes)]


def product(a, b, bias=None):
    dtype = promote(a.dtype, b.dtype)
    x, y, z = cast(a.values, dtype), cast(b.values, dtype), cast(bias.values if bias else 0, dtype)
    if sort_of(dtype) not in "fc":
        return Result(x @ y + z, dtype)
    x, y = (each.astype(complex if dtype in COMPLEX else float) for each in (x, y))
    slack = 16 * epsilon("float64" if to_real(dtype) == "float64" else "float32")[0] * (abs(x) @ abs(y))
    if bias:  # the product may be rounded before it is added
        slack = slack + epsilon(dtype)[0] * abs(x @ y)
    return Result(x @ y + z, dtype, ulps=1, slack=slack, signed_zeros=False)


@cases(host=90, device=240, each=DTYPES + (FLOATS + COMPLEX) * 3)
def matmul(case, dtype):
    a, b = operands(case, dtype, dtype)
    case.expect(f"{a}:matmul({b})", product(a, b))


@cases(host=40, device=24)
def matmul_promotes(case):
    a, b = operands(case, random.choice(DTYPES), random.choice(DTYPES))
    case.expect(f"{a}:matmul({b})", product(a, b))


@cases(host=50, device=100, each=FLOATS * 2 + ["complex64", "int32"])
def matmul_with_options(case, dtype):
    a, b = operands(case, dtype, dtype)
    shape = numpy.shape(a.values @ b.values)
    bias_shape = shape[-1:] if random.random() < 0.7 else case.broadcastable(shape)
    bias = case.array(random.choice([dtype, dtype, "int8"]), bias_shape, special=False)
    out = case.array(dtype, shape, writable=True) if random.random() < 0.5 else None
    case.expect(f"{a}:matmul({b}, {lua({'bias': bias, 'out': out})})", product(a, b, bias))
    if out:
        case.expect(out.name, product(a, b, bias))


@cases(host=0, device=128, each=["fft", "ifft", "rfft", "irfft"])
def fourier(case, name):
    rank = random.choice([1, 1, 2, 2, 2, 3, 3, 4, 5])
    dtype = random.choice(REALS if random.random() < 0.2 else ["float32", "float64"] if name == "rfft" else COMPLEX)
    a = case.array(dtype, case.shape(rank, empty=False, most=5000), special=False)
    axes, options = [rank - 1], {}
    if random.random() < 0.8:
        axes = random.sample(range(rank), random.choice([1, random.randint(1, rank), rank]))
        options["axis"] = [case.axis(axis, rank) for axis in axes]
    if random.random() < 0.4 or name == "irfft" and a.shape[axes[-1]] == 1:
        options["length"] = [max(a.shape[axis] + random.randint(-3, 3), 1) for axis in axes]
    exact = getattr(numpy.fft, name + "n")(a.values.astype(float if name == "rfft" else complex), options.get("length"), axes)
    result = promote(dtype, "complex64")
    result = to_real(result) if name == "irfft" else result
    if random.random() < 0.3:
        options["out"] = case.array(result, exact.shape, writable=True)
    slack = 32 * epsilon(result)[0] * abs(exact).max()
    case.expect(f"{a}:{name}({lua(options)})", Result(exact, result, slack=slack, signed_zeros=False))
    case.holds(a)
