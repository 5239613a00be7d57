"""sort, argsort, topk, searchsorted and histogram."""
import random

import numpy

from numpy_cases import Result, cases, lua
from numpy_dtypes import REALS, cast, random_scalar, random_values, sort_of

ORDERED = ["bool"] + REALS


def order_of(values, axis, descending):
    """Negating reverses the order of floats and leaves NaN last. Inverting reverses that of the rest."""
    if descending:
        values = -values if values.dtype.kind == "f" else ~values
    return numpy.argsort(values, axis, kind="stable")


def some_rows(case, dtype):
    """An array, and an axis as NumPy's and as Lua's. On the device, that axis is of a length for any method."""
    shape = case.shape(random.randint(1, 3), most=12 if case.on_device else None)
    axis = random.choice([-1, random.randrange(len(shape))])
    if case.on_device:
        shape[axis] = random.choice([1, 3, 8, 33, 256, 257, 1000, 4096, 4097, 6145, 8193, 16384, 20011])
    return case.array(dtype, shape), axis, None if axis < 0 else case.axis(axis, len(shape))


def options_or_axis(axis, **options):
    return axis if all(value is None for value in options.values()) else {"axis": axis, **options}


@cases(host=65, device=39, each=ORDERED)
def sort_and_argsort(case, dtype):
    (a, axis, given), descending = some_rows(case, dtype), random.choice([None, False, True, True])
    order, argument = order_of(a.values, axis, descending), lua(options_or_axis(given, descending=descending))
    case.expect(f"{a}:sort({argument})", Result(numpy.take_along_axis(a.values, order, axis), dtype))
    case.expect(f"{a}:argsort({argument})", order + 1)


@cases(host=13, device=4, each=ORDERED)
def sort_in_place(case, dtype):
    a = case.array(dtype, case.shape(2), writable=True)
    case.run(f"{a}:sort{lua({'out': a})}")
    a.values[...] = numpy.take_along_axis(a.values, order_of(a.values, -1, False), -1)
    case.holds(a)


@cases(host=52, device=39, each=ORDERED)
def topk(case, dtype):
    (a, axis, given), largest = some_rows(case, dtype), random.choice([None, None, True, False])
    order, length = order_of(a.values, axis, largest is not False), a.shape[axis]
    for k in [min(random.choice([1, 2, 10, 50]), length), random.randint(0, length)]:
        first = order.take(numpy.arange(k), axis)
        values = Result(numpy.take_along_axis(a.values, first, axis), dtype)
        case.expect(f"{a}:topk({k}, {lua(options_or_axis(given, largest=largest))})", values, first + 1)


def sorted_list(case, dtype, length):
    return case.array(dtype, values=numpy.sort(random_values(dtype, [length])))


@cases(host=78, device=20, each=ORDERED)
def searchsorted(case, dtype):
    a, side = sorted_list(case, dtype, *case.shape(1)), random.choice([None, "left", "right"])
    sought = case.array(random.choice([dtype, random.choice(ORDERED)]), case.shape())
    wanted = numpy.searchsorted(a.values, sought.values.ravel(), side or "left").reshape(sought.shape)
    case.expect(f"{a}:searchsorted({sought}, {lua({'side': side})})", wanted + 1)


@cases(host=39, device=6, each=ORDERED)
def searchsorted_of_a_lua_value(case, dtype):
    a, side = sorted_list(case, dtype, *case.shape(1)), random.choice(["left", "right"])
    sought = random_scalar(random.choice([dtype, "float64"]))
    held = numpy.array([sought], dtype if type(sought) is int else None)
    wanted = Result(numpy.searchsorted(a.values, held, side)[0] + 1, as_value=True)
    case.expect(f"{a}:searchsorted({lua(sought)}, {lua({'side': side})})", wanted)


@cases(host=65, device=20, each=ORDERED)
def histogram(case, dtype):
    """NumPy's versions differ in how they round float32 edges, so those are made in float64."""
    span = random.choice([None, None, (-3, 5), (0.1, 0.7), (1, 1), (-1000, 1e5)])
    a = case.array(dtype, case.shape(), special=span is not None)
    bins = random.choice([1, 2, 7, 10, 40] + [1000, 12288, 12289] * case.on_device)
    values, edge_dtype = a.values.astype(float), "float32" if sort_of(dtype) == "f" and dtype != "float64" else "float64"
    edges = cast(numpy.histogram_bin_edges(values, bins, span), edge_dtype)
    counts = numpy.histogram(values, edges.astype(float))[0]
    case.expect(f"{a}:histogram({bins}, {lua({'range': span})})", counts, Result(edges, signed_zeros=False))


@cases(host=39, device=13, each=ORDERED)
def histogram_with_edges(case, dtype):
    a, edge_dtype = case.array(dtype, case.shape()), random.choice([dtype, random.choice(REALS)])
    edges = numpy.sort(numpy.nan_to_num(random_values(edge_dtype, [random.randint(2, 30)]), posinf=numpy.inf, neginf=-numpy.inf))
    counts = numpy.histogram(a.values.astype("uint8") if dtype == "bool" else a.values, edges)[0]
    case.expect(f"{a}:histogram({case.array(edge_dtype, values=edges)})", counts, Result(edges, edge_dtype))
