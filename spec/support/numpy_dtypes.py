"""lua-cuda's dtypes in NumPy, by name: casts, promotion and random values. A bfloat16 is held in a float32."""
import functools
import math
import random

import numpy

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = SIGNED + ["uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REALS = INTEGERS + FLOATS
NUMBERS = REALS + COMPLEX
DTYPES = ["bool"] + NUMBERS


def storage(dtype):
    return numpy.dtype("float32" if dtype == "bfloat16" else dtype)


def sort_of(dtype):
    """One of b, i, u, f and c."""
    return storage(dtype).kind


def breadth(dtype):
    return {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}[sort_of(dtype)]


def to_float(dtype):
    return dtype if sort_of(dtype) in "fc" else "float32"


def to_real(dtype):
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def epsilon(dtype):
    """The gap above 1, and the least positive value."""
    limits, scale = numpy.finfo(storage(dtype)), 2.0**16 if dtype == "bfloat16" else 1
    return float(limits.eps) * scale, float(limits.smallest_subnormal) * scale


def promote_pair(a, b):
    narrow, broad = sorted([a, b], key=breadth)
    if a == b or breadth(narrow) < 2 <= breadth(broad):  # unlike in NumPy, integers give way to any float
        return broad
    return numpy.promote_types(storage(a), storage(b)).name


def promote(*operands):
    """Of dtypes, and of Python values, which stand for Lua's."""
    common = functools.reduce(promote_pair, [each for each in operands if isinstance(each, str)], "bool")
    for each in operands:
        own = {int: "int64", float: "float32", complex: "complex64"}.get(type(each), "bool")
        common = promote_pair(common, own) if breadth(own) > breadth(common) else common
    return common


def cast(values, dtype):
    """A new array, converted as by lua-cuda's astype."""
    values = numpy.asarray(values)
    if values.dtype.kind == "f" and dtype in INTEGERS:  # NumPy leaves what does not fit undefined
        limits, wide = numpy.iinfo(dtype), numpy.nan_to_num(values.astype("float64"))
        inside = numpy.where((wide > limits.min) & (wide < limits.max), wide, 0).astype(dtype)
        inside[wide <= limits.min], inside[wide >= limits.max] = limits.min, limits.max
        return inside
    if dtype == "bfloat16":
        wide = values.astype("longdouble" if values.dtype.name in ("int64", "uint64") else "float64")
        shift = 8 - numpy.maximum(numpy.frexp(wide)[1], -125)
        values = numpy.ldexp(numpy.rint(numpy.ldexp(wide, shift)), -shift)
    return numpy.array(values, order="C").astype(storage(dtype))


def to_bytes(values, dtype):
    raw = values.tobytes()
    return numpy.frombuffer(raw, "uint16")[1::2].tobytes() if dtype == "bfloat16" else raw


def special_values(dtype):
    if dtype in INTEGERS:
        limits = numpy.iinfo(dtype)
        ends = [limits.min, limits.min + 1, limits.max - 1, limits.max, limits.max // 2 + 1]
        return numpy.array(ends + [0, 1, limits.bits - 1, limits.bits] + [-1] * (dtype in SIGNED), dtype)
    limits, (gap, least) = numpy.finfo(storage(dtype)), epsilon(dtype)
    largest = math.ldexp(2 - gap, limits.maxexp - 1)
    sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 1 + gap, 1 - gap, gap, least, float(limits.tiny), largest, math.inf]
    return cast(sizes + [-size for size in sizes] + [math.nan], dtype)


def random_values(dtype, shape, special=True):
    """Without `special`, integers are within 20 of 0 and floats are normal, with a deviation of 2."""
    count, draw = math.prod(shape), numpy.random
    if dtype == "bool":
        values = draw.random(count) < 0.5
    elif dtype in COMPLEX:
        values = random_values(to_real(dtype), [2 * count], special).view(dtype)
    else:
        if dtype in INTEGERS:
            values = draw.randint(-20 if dtype in SIGNED else 0, 21, count).astype(dtype)
            wide = numpy.frombuffer(draw.bytes(values.nbytes), dtype)
        else:
            values = cast(draw.normal(0, 2, count), dtype)
            wide = cast(values * 10.0 ** draw.uniform(-6, 4, count), dtype)
        for others in [wide, draw.choice(special_values(dtype), count)] if special else []:
            values = numpy.where(draw.random(count) < 0.25, others, values)
    return values.reshape(shape)


def random_scalar(dtype, special=True):
    """A Python value that the dtype holds, and that is the same in Lua."""
    value = random_values(dtype, [], special).item()
    return random.randrange(2**63) if dtype == "uint64" and value >= 2**63 else value
