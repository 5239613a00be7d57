"""What each elementwise operation should give, for the families of numpy_math/."""
import collections
import math

import numpy

from numpy_cases import Operand, Result
from numpy_dtypes import INTEGERS, cast, promote, sort_of, to_float, to_real

# `sorts` are those of the dtypes that it can work in. With no `ulps` it is exact.
Row = collections.namedtuple("Row", "rule sorts compute ulps", defaults=[0])


def by_element(function):
    return numpy.vectorize(function, otypes=[float])


def lgamma(x):
    return math.inf if x > 1e305 or x <= 0 and x == numpy.floor(x) else math.lgamma(x)


def sign(a):
    """NumPy 2's, which differs from NumPy 1's for complex numbers."""
    if a.dtype.kind != "c":
        return numpy.sign(a)
    size = numpy.where(a == 0, 1, abs(a))
    return a.real / size + 1j * (a.imag / size)


def log1p(a):
    """NumPy's loses the real part of a small complex number."""
    if a.dtype.kind != "c":
        return numpy.log1p(a)
    result = numpy.array(numpy.log1p(a))
    result.real = numpy.where(abs(a) < 0.5, numpy.log1p(a.real * (2 + a.real) + a.imag**2) / 2, result.real)
    return result


def rounding(function):
    return lambda a: function(a) if a.dtype.kind in "fc" else a


def rows(rule, sorts, names, ulps=0):
    """Those that NumPy has under the same name, or under that which follows a colon."""
    return {each.split(":")[0]: Row(rule, sorts, getattr(numpy, each.split(":")[-1]), ulps) for each in names.split()}


UNARY = {
    **rows("same", "iufc", "positive negative conj square"),
    **rows("size", "biufc", "abs"),
    **rows("float", "fc", "sqrt reciprocal"),
    **rows("float", "fc", "exp expm1 log log2 log10 sin cos tan sinh cosh tanh", ulps=6),
    **rows("float", "fc", "asin:arcsin acos:arccos atan:arctan asinh:arcsinh acosh:arccosh atanh:arctanh", ulps=6),
    **rows("float", "f", "cbrt exp2", ulps=4),
    **rows("test", "biufc", "isnan isinf isfinite"),
    **rows("truth", "b", "logical_not"),
    **rows("same", "biu", "bitwise_invert:invert"),
    **{name: Row("same", "biuf", rounding(getattr(numpy, name))) for name in ["floor", "ceil", "trunc"]},
    "round": Row("same", "iufc", rounding(numpy.rint)),
    "sign": Row("same", "iufc", sign),
    "angle": Row("float_size", "fc", numpy.angle, 4),
    "log1p": Row("float", "fc", log1p, 6),
    "rsqrt": Row("float", "f", lambda a: 1 / numpy.sqrt(a), 3),
    "erf": Row("float", "f", by_element(math.erf), 4),
    "erfc": Row("float", "f", by_element(math.erfc), 8),
    "lgamma": Row("float", "f", by_element(lgamma), 16),
    "sigmoid": Row("float", "f", lambda a: 1 / (1 + numpy.exp(-a)), 6),
    "signbit": Row("test", "biuf", lambda a: numpy.signbit(a.astype(float))),
}

BINARY = {
    **rows("same", "biufc", "add multiply"),
    **rows("same", "iufc", "subtract"),
    **rows("float", "fc", "divide"),
    **rows("same", "iuf", "floor_divide remainder"),
    **rows("float", "fc", "pow:power", ulps=6),
    **rows("same", "biuf", "maximum minimum"),
    **rows("float", "f", "atan2:arctan2 hypot logaddexp", ulps=4),
    **rows("float", "f", "copysign nextafter"),
    **rows("test", "biufc", "eq:equal ne:not_equal"),
    **rows("test", "biuf", "lt:less le:less_equal gt:greater ge:greater_equal"),
    **rows("truth", "b", "logical_and logical_or logical_xor"),
    **rows("same", "biu", "bitwise_and bitwise_or bitwise_xor"),
    **rows("same", "iu", "bitwise_left_shift:left_shift bitwise_right_shift:right_shift"),
}

ROWS = {
    **UNARY,
    **BINARY,
    "clip": Row("same", "biuf", lambda a, low, high: numpy.minimum(numpy.maximum(a, low), high)),
}

EXACT_ON_COMPLEX = "positive negative conj round add subtract isnan isinf isfinite eq ne".split()


def values_of(operand):
    return operand.values if isinstance(operand, Operand) else numpy.array(operand)


def common_dtype(*operands):
    return promote(*[each.dtype if isinstance(each, Operand) else each for each in operands])


def working_dtype(name, operands):
    rule, common = ROWS[name].rule, common_dtype(*operands)
    return "bool" if rule == "truth" else to_float(common) if rule.startswith("float") else common


def refusal(name, operands):
    """Part of the message, if the call is wrong."""
    dtype = working_dtype(name, operands)
    if sort_of(dtype) not in ROWS[name].sorts:
        return "no meaning"
    if dtype in INTEGERS and dtype != "uint64" and ROWS[name].rule != "test":
        limits = numpy.iinfo(dtype)
        if any(type(each) is int and not limits.min <= each <= limits.max for each in operands):
            return dtype
    if dtype in INTEGERS and name in ("floor_divide", "remainder"):
        return "by zero" if (numpy.broadcast_arrays(*map(values_of, operands))[1] == 0).any() else None


def compared(row, operands):
    """Integers are compared exactly, with each other and with a Lua integer, and as doubles with a Lua float."""
    exact = "float64" if any(type(each) is float for each in operands) else object
    return Result(numpy.array(row.compute(*[values_of(each).astype(exact) for each in operands]), bool))


def next_bfloat16(a, b):
    moved = numpy.array(numpy.nextafter(a, b))
    bits = moved.reshape(-1).view("uint32")
    bits += numpy.where(abs(moved) > abs(a), 0xFFFF, 0).astype("uint32").reshape(-1)
    bits &= numpy.uint32(0xFFFF0000)
    return moved


def is_extreme(z, dtype):
    """Whether a complex number is so large or small that a step on the way could overflow or vanish."""
    limit = float(numpy.finfo(dtype).max) ** 0.45
    return ~(abs(z) < limit) | (abs(z) < 1 / limit) & (z != 0)


def complex_tolerance(name, dtype, inputs, result):
    """Errors count against the size of the whole number. What the manual does not promise is ignored."""
    z, ulps, ignore = inputs[0].astype(complex), 16, False
    for each in [] if name in ("sqrt", "abs", "angle") else inputs:
        ignore = ignore | is_extreme(each, dtype)
    if name in ("exp", "expm1", "sin", "cos", "sinh", "cosh", "pow"):
        ignore = ignore | ~(abs(result) < numpy.finfo(dtype).max / 4)
    if name == "pow":  # the error of the logarithm is multiplied
        ulps = ulps * (1 + numpy.nan_to_num(abs(inputs[1] * numpy.log(z))))
        ignore = ignore | (ulps > 1e5)
    if name == "reciprocal":  # NumPy's differs from its own 1 / z there
        ignore = ignore | (z == 0)
    return {"ulps": ulps, "ignore": ignore, "signed_zeros": name in ("sqrt", "log", "angle")}


def expected(name, operands):
    row, dtype = ROWS[name], working_dtype(name, operands)
    is_whole = [values_of(each).dtype.kind in "biu" or type(each) is float for each in operands]
    if row.rule == "test" and name in BINARY and all(is_whole):
        return compared(row, operands)
    inputs = [cast(values_of(each), dtype) for each in operands]
    is_rounded = row.ulps or sort_of(dtype) == "c" and name not in EXACT_ON_COMPLEX
    wide = ("complex128" if sort_of(dtype) == "c" else "float64") if is_rounded else inputs[0].dtype
    compute = next_bfloat16 if (name, dtype) == ("nextafter", "bfloat16") else row.compute
    values = numpy.asarray(compute(*[each.astype(wide) for each in inputs]))
    tolerance = {"ulps": min(row.ulps, 1) if dtype in ("float16", "bfloat16") else row.ulps}
    if sort_of(dtype) == "c" and is_rounded:
        tolerance = complex_tolerance(name, dtype, inputs, values)
    elif name in ("maximum", "minimum", "clip", "nextafter"):  # NumPy's choice among zeros depends on the CPU
        tolerance["signed_zeros"] = False
    elif name in ("signbit", "copysign"):  # a NaN's sign is not promised
        tolerance["ignore"] = numpy.isnan(inputs[-1])
    elif name in ("logaddexp", "lgamma"):  # near their roots, the terms cancel
        tolerance["slack"] = row.ulps * numpy.finfo("float64" if dtype == "float64" else "float32").eps
    elif name == "sigmoid":  # where exp overflows, the result is 0 and not a subnormal
        tolerance["slack"] = numpy.finfo("float64" if dtype == "float64" else "float32").tiny
    elif name == "floor_divide":  # the host keeps more digits of a large quotient on the way
        tolerance["ulps"] = numpy.where(abs(values.astype(float)) > 2**21, 2, 0)
    gives = {"test": "bool", "size": to_real(dtype), "float_size": to_real(dtype)}.get(row.rule, dtype)
    return Result(values, gives, **tolerance)
