"""Copies, casts and assignments of views so large that the elementwise loop does them on the GPU."""
import random

from numpy_cases import Result, cases, lua
from numpy_dtypes import COMPLEX, DTYPES, breadth, cast

LARGE_SHAPES = [[2**18], [2**18 + 5], [512, 512], [515, 513], [3, 87383], [87383, 3], [65, 63, 67], [16, 33, 8, 64]]


def some_shape(case):
    return random.choice(LARGE_SHAPES) if case.on_device else case.shape()


@cases(host=None, device=24, each=[(a, b) for a in DTYPES for b in DTYPES])
def astype(case, dtypes):
    source, target = dtypes
    a = case.array(source, some_shape(case))
    if source in COMPLEX and target not in COMPLEX + ["bool"]:
        case.refuses("imaginary", f"{a}:astype({lua(target)})")
    else:
        case.expect(f"{a}:astype({lua(target)})", Result(a.values, target))


@cases(host=None, device=10, each=DTYPES)
def clone(case, dtype):
    a = case.array(dtype, some_shape(case))
    case.expect(f"{a}:clone()", Result(a.values, dtype))
    if len(a.shape) > 1:
        case.expect(f"{a}:transpose():contiguous()", Result(a.values.swapaxes(-1, -2), dtype))


@cases(host=40, device=16)
def assignment(case):
    target = case.array(random.choice(DTYPES), some_shape(case), writable=True)
    fitting = [dtype for dtype in DTYPES if breadth(dtype) <= breadth(target.dtype)]
    source = case.array(random.choice([target.dtype, random.choice(fitting)]), case.broadcastable(target.shape))
    case.run(f"{target}[{{}}] = {source}")
    target.values[...] = cast(source.values, target.dtype)
    case.holds(target)


@cases(host=10, device=4)
def assignment_to_itself(case):
    side = 515 if case.on_device else 5
    a = case.array(random.choice(DTYPES), [side, side], writable=True)
    text, view = random.choice([(":transpose()", a.values.T), ("[{{nil, nil, -1}}]", a.values[::-1]), ("[{2}]", a.values[1])])
    case.run(f"{a}[{{}}] = {a}{text}")
    a.values[...] = view.copy()
    case.holds(a)
