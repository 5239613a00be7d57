"""The elementwise methods and operators, where, clip, and `out`."""
import itertools
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import COMPLEX, DTYPES, INTEGERS, NUMBERS, breadth, cast, random_scalar, random_values, special_values, to_real
from numpy_operations import BINARY, ROWS, UNARY, common_dtype, expected, refusal, values_of

OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%", "pow": "^"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "~", "bitwise_left_shift": "<<", "bitwise_right_shift": ">>"},
    **{"negative": "-", "bitwise_invert": "~"},
}


def typical_dtypes(name):
    """One for each function that the GPU can get of this operation."""
    whole = [] if ROWS[name].rule.startswith("float") else ["bool", "int32", "uint64"]
    return whole + ["float32", "float64", "complex64"]


def spelled(name, operands):
    texts = [f"({lua(each)})" for each in operands]
    if name in OPERATORS and (not hasattr(operands[0], "dtype") or random.random() < 0.5):
        return f" {OPERATORS[name]} ".join([""] * (2 - len(texts)) + texts)
    return f"{operands[0]}:{name}({', '.join(texts[1:])})"


def check(case, name, *operands):
    if cause := refusal(name, operands):
        case.refuses(cause, spelled(name, operands))
    else:
        case.expect(spelled(name, operands), expected(name, operands))


def second_operand(case, name, dtype, shape):
    """Mostly one with which the result is neither an error nor 0."""
    if dtype not in INTEGERS or name not in ("floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift"):
        return case.array(dtype, shape)
    values = random_values(dtype, shape)
    return case.array(dtype, values=numpy.where(values == 0, cast(3, dtype), values))


def some_scalar(dtype):
    """A Lua value that suits an array of this dtype, or one of any sort."""
    return random_scalar(random.choice([dtype, dtype, "bool", "uint8", "uint16", "float64", "complex128"]))


def hard_values(dtype):
    """The special values, and some ordinary ones."""
    if dtype == "bool":
        return numpy.array([False, True])
    if dtype not in COMPLEX:
        return numpy.concatenate([special_values(dtype), random_values(dtype, [8], special=False)])
    parts = hard_values(to_real(dtype))
    return numpy.array(list(itertools.product(parts, parts))).view(dtype).ravel()


def on_special_values(case, name, dtype):
    values = hard_values(dtype)
    if name in UNARY:
        return check(case, name, case.array(dtype, values=values, views=False))
    if dtype in INTEGERS and name in ("floor_divide", "remainder"):
        others = values[values != 0]
    elif dtype in COMPLEX:
        values, others = numpy.random.choice(values, 40), numpy.random.choice(values, 40)
    else:
        others = values
    check(case, name, case.array(dtype, values=values[:, None], views=False), case.array(dtype, values=others, views=False))


@cases(host=None, device=0, each=itertools.product([*UNARY, *BINARY], DTYPES))
def every_dtype(case, item):
    on_special_values(case, *item)


@cases(host=0, device=None, each=[(name, dtype) for name in [*UNARY, *BINARY] for dtype in typical_dtypes(name)])
def every_function(case, item):
    on_special_values(case, *item)


@cases(host=150, device=24, each=UNARY)
def unary(case, name):
    check(case, name, case.array(random.choice(DTYPES), case.shape()))


@cases(host=300, device=56, each=BINARY)
def binary(case, name):
    shape, dtype = case.shape(), random.choice(DTYPES)
    other = random.choice([dtype, random.choice(DTYPES)])
    a = case.array(dtype, case.broadcastable(shape))
    check(case, name, a, second_operand(case, name, other, case.broadcastable(shape)))


@cases(host=None, device=10, each=itertools.product(DTYPES, DTYPES))
def promotion(case, dtypes):
    a, b = (case.array(dtype, [12]) for dtype in dtypes)
    check(case, "add", a, b)
    check(case, random.choice(["eq", "ne", "lt", "le", "gt", "ge"]), a, b)


@cases(host=400, device=28, each=BINARY)
def with_lua_values(case, name):
    dtype = random.choice(DTYPES)
    if name in OPERATORS and random.random() < 0.4:
        check(case, name, some_scalar(dtype), second_operand(case, name, dtype, case.shape(empty=False)))
    else:
        check(case, name, case.array(dtype, case.shape(empty=False)), some_scalar(dtype))


@cases(host=None, device=4, each=DTYPES)
def squaring(case, dtype):
    a = case.array(dtype, case.shape())
    case.expect(f"{a} ^ 2", expected("pow", [a, 2]))


@cases(host=20, device=4)
def mismatched_shapes(case):
    shape = case.shape(rank=random.randint(1, 3), most=50)
    axis = random.randrange(len(shape))
    a, b = (case.array("float32", shape[:axis] + [extent] + shape[axis + 1 :]) for extent in random.sample([0, 2, 3], 2))
    case.refuses("do not broadcast", f"{a} + {b}")


def array_or_scalar(case, dtype, shape):
    if random.random() < 0.3:
        return random_scalar(random.choice(["bool", "float64", dtype]), special=dtype != "uint64")
    return case.array(random.choice([dtype, dtype, random.choice(DTYPES)]), case.broadcastable(shape))


@cases(host=90, device=20, each=DTYPES)
def where(case, dtype):
    shape = case.shape()
    mask = case.array(random.choice(["bool", "bool", random.choice(DTYPES)]), case.broadcastable(shape))
    choices = random.sample([case.array(dtype, case.broadcastable(shape)), array_or_scalar(case, dtype, shape)], 2)
    common = common_dtype(*choices)
    values = numpy.where(cast(mask.values, "bool"), *[cast(values_of(each), common) for each in choices])
    case.expect(f"cuda.where({mask}, {lua(choices[0])}, {lua(choices[1])})", Result(values, common))


@cases(host=90, device=16, each=DTYPES)
def clip(case, dtype):
    shape = case.shape()
    a, low, high = case.array(dtype, shape), array_or_scalar(case, dtype, shape), array_or_scalar(case, dtype, shape)
    name, operands, bounds = random.choice(
        [("clip", [a, low, high], [low, high])] * 2 + [("maximum", [a, low], [low, None]), ("minimum", [a, high], [None, high])]
    )
    call = f"{a}:clip({lua(bounds[0])}, {lua(bounds[1])})"
    if cause := refusal(name, operands):
        case.refuses(cause, call)
    else:
        case.expect(call, expected(name, operands))


def into(case, out, name, *operands):
    """The operation must be exact on these operands."""
    call = f"{operands[0]}:{name}({', '.join(map(lua, [*operands[1:], {'out': out}]))})"
    result = expected(name, operands)
    if breadth(result.dtype) > breadth(out.dtype):
        return case.refuses("cannot hold", call)
    case.run(f"assert({call} == {out})")
    out.values[...] = cast(result.values, out.dtype)
    case.holds(out)


@cases(host=120, device=24)
def out_of_any_layout(case):
    shape, dtype = case.shape(), random.choice(NUMBERS)
    a, b = case.array(dtype, case.broadcastable(shape)), case.array(dtype, case.broadcastable(shape))
    out = case.array(random.choice([dtype, random.choice(DTYPES)]), shape, writable=True)
    into(case, out, *random.choice([("subtract", a, b), ("negative", a), ("ne", a, b)]))


@cases(host=40, device=14)
def out_in_place(case):
    shape, dtype = case.shape(), random.choice(NUMBERS)
    a, b = case.array(dtype, shape, writable=True), case.array(dtype, case.broadcastable(shape))
    into(case, a, *random.choice([("subtract", a, b), ("subtract", b, a), ("add", a, a)]))


@cases(host=60, device=16)
def out_overlapping(case):
    side = random.choice([33, 130, 300] if case.on_device else [2, 3, 6])
    whole = case.array(random.choice(NUMBERS), [side + 1, side + 1], views=False)
    parts = [
        ("[{{1, -2}, {1, -2}}]", whole.values[:-1, :-1]),
        ("[{{2}, {1, -2}}]", whole.values[1:, :-1]),
        ("[{{1, -2}, {2}}]", whole.values[:-1, 1:]),
        ("[{{-1, 2, -1}, {2}}]", whole.values[:0:-1, 1:]),
        ("[{{1, -2}, {1, -2}}]:transpose()", whole.values[:-1, :-1].T),
        ("[{2, {2}}]", whole.values[1, 1:]),
    ]
    chosen = [random.choice(parts[:-1]), random.choice(parts), random.choice(parts)]
    out, a, b = (case.define(whole.name + text, whole.dtype, view, whole) for text, view in chosen)
    into(case, out, "subtract", a, b)
