"""NumPy's side of spec/math/numpy_spec.lua: numpy_cases.py host|device PATTERN SEEDS SHARD SHARDS

Each file of numpy_math/ is a family of generators. A generator writes one case, as Lua statements
with NumPy's results in them, and draws on `random` and `numpy.random`, which are seeded for it:

    @cases(host=100, device=10)
    def doubling(case):
        a = case.array(random.choice(NUMBERS), case.shape())
        case.expect(f"{a} + {a}", Result(a.values + a.values, a.dtype))

A case on the device costs a compile. NumPy 1 and 2 promote differently, so cast with `cast` first.
"""
import math
import pathlib
import random
import re
import runpy
import struct
import sys
import warnings
import zlib

import numpy

from numpy_dtypes import cast, epsilon, random_values, sort_of, to_bytes


def lua(value):
    """The source of a Python value. An operand stands for its name, and None for nil."""
    if isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {lua(item)}" for key, item in value.items() if item is not None) + " }"
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(lua, value)) + "}"
    if isinstance(value, complex):
        return lua({"re": value.real, "im": value.imag})
    if isinstance(value, float):
        return {"nan": "-(0/0)", "inf": "math.huge", "-inf": "-math.huge"}.get(repr(value), repr(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and abs(value) >= 2**63:
        return hex(value % 2**64)
    if isinstance(value, Operand):
        return value.name
    return "nil" if value is None else repr(value)


def cases(host, device, each=None):
    """Marks a generator, with its number of cases for each kind. Given `each`, the generator takes
    one of its items too, and none repeats until all have been used. None is a case for each item."""

    def mark(generator):
        generator.counts, generator.items = {"host": host, "device": device}, list(each or [])
        return generator

    return mark


class Operand:
    """An array in Lua. `values` is the same view in NumPy, and `base` the array that it is a view of."""

    def __init__(self, name, dtype, values, base=None):
        self.name, self.dtype, self.values, self.shape, self.base = name, dtype, values, values.shape, base

    def __str__(self):
        return self.name


class Result:
    """An expected array, or with `as_value` the Lua value of its one element.

    The values are cast to the dtype. Each may be off by `ulps` of its own size plus `slack`, and is
    not checked where `ignore` holds. Those three broadcast. All NaNs are alike.
    """

    def __init__(self, values, dtype=None, ulps=0, slack=0, ignore=False, signed_zeros=True, as_value=False):
        self.dtype = dtype or numpy.asarray(values).dtype.name
        self.values, self.signed_zeros, self.as_value = cast(values, self.dtype), signed_zeros, as_value
        allowed = numpy.zeros(self.values.shape) + slack
        if sort_of(self.dtype) in "fc":
            relative, least = epsilon(self.dtype)
            size = numpy.abs(numpy.nan_to_num(self.values.astype(complex), posinf=0, neginf=0) * relative)
            allowed = allowed + ulps * numpy.maximum(size, least)
        self.allowed = numpy.where(ignore, math.inf, numpy.nan_to_num(allowed))


def view_steps(shape, may_broadcast):
    """Random views that end in this shape: the first's shape, and each as Lua and as a function."""
    shape, steps = list(shape), []
    for _ in range(random.choice([0, 0, 1, 1, 2, 3]) if shape else 0):
        axis, choice = random.randrange(len(shape)), random.random()
        if choice < 0.35:
            order = random.sample(range(len(shape)), len(shape))
            steps.append((f":permute{lua([i + 1 for i in order])}", lambda a, order=order: a.transpose(order)))
            shape = [shape[order.index(i)] for i in range(len(shape))]
        elif choice < 0.5 and may_broadcast:
            steps.append((f":broadcast_to{lua(shape)}", lambda a, to=tuple(shape): numpy.broadcast_to(a, to)))
            shape[axis] = 1
        elif shape[axis] > 0:
            step, before, after = random.choice([1, 1, -1, 2, -2]), random.choice([0, 1, 4]), random.choice([0, 3, 4])
            ends = [before, before + (shape[axis] - 1) * abs(step)]
            first, last = ends if step > 0 else ends[::-1]
            key = (slice(None),) * axis + (slice(ends[0], ends[1] + 1),)
            turn = (slice(None),) * axis + (slice(None, None, step),)
            text = f"[{lua([[]] * axis + [[first + 1, last + 1, step]])}]"
            steps.append((text, lambda a, key=key, turn=turn: a[key][turn]))
            shape[axis] = ends[1] + 1 + after
    if random.random() < 0.2:  # contiguous, but off the alignment of vectors
        steps.append((f"[{{{{2}}}}]:reshape{lua(shape)}", lambda a, to=tuple(shape): a[1:].reshape(to)))
        shape = [math.prod(shape) + 1]
    return shape, steps[::-1]


class Case:
    def __init__(self, on_device):
        self.on_device, self.lines, self.blobs, self.count = on_device, [], [], 0

    def shape(self, rank=None, empty=True, most=None):
        """On the device it is often large enough to cross blocks and tiles."""
        rank = random.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4]) if rank is None else rank
        extents, most = [1, 2, 3, 4, 5, 7, 8], most or (40000 if self.on_device else 100)
        if self.on_device:
            extents += [16, 31, 33, 64, 65, 100, 128, 257, 1000, 1024] + [2049, 4099, 8192, 33333] * (4 // (rank or 1))
        shape = []
        for _ in range(rank):
            shape.append(random.choice([n for n in extents if n * math.prod(shape) <= most]))
        if empty and shape and random.random() < 0.05:
            shape[0] = 0
        return random.sample(shape, rank)

    def broadcastable(self, shape):
        """A shape that broadcasts to this one."""
        if random.random() < 0.6:
            return list(shape)
        return [random.choice([n, n, 1]) for n in shape[random.randint(0, len(shape)) :]]

    def axis(self, axis, rank):
        """NumPy's axis as Lua's, counted from either end."""
        return random.choice([axis + 1, axis - rank])

    def data(self, raw):
        self.blobs.append(raw)
        return f"data[{len(self.blobs)}]"

    def run(self, statement):
        self.lines.append(statement)

    def define(self, expression, dtype, values, base=None):
        self.count += 1
        self.run(f"a{self.count} = {expression}")
        return Operand(f"a{self.count}", dtype, values, base)

    def array(self, dtype, shape=None, values=None, special=True, writable=False, views=True):
        """An operand behind random views. It holds `values`, or else random ones, with extremes, NaN
        and the like if `special`."""
        shape = numpy.shape(values) if shape is None else shape
        stored, steps = view_steps(shape, values is None and not writable) if views else (shape, [])
        view = whole = random_values(dtype, stored, special)
        for _, step in steps:
            view = step(view)
        if values is not None:
            view[...] = cast(values, dtype)
        base = self.define(f"new({lua(dtype)}, {lua(stored)}, {self.data(to_bytes(whole, dtype))})", dtype, whole)
        return self.define(base.name + "".join(text for text, _ in steps), dtype, view, base) if steps else base

    def expect(self, expression, *results):
        """Takes a Result, or a NumPy array to match exactly, for each value of the expression."""
        described = []
        for result in (each if isinstance(each, Result) else Result(each) for each in results):
            facts = f"{lua(result.dtype)}, {lua(result.values.shape)}, {self.data(to_bytes(result.values, result.dtype))}"
            facts += f", allowed = {self.data(result.allowed.tobytes())}" if result.allowed.any() else ""
            facts += "" if result.signed_zeros else ", any_zero = true"
            described.append("{" + facts + (", as_value = true}" if result.as_value else "}"))
        self.run(f"expect({{{', '.join(described)}}}, {expression})")

    def holds(self, operand, **tolerance):
        """After a write to `operand.values`: Lua's array is the same, and so is all around it."""
        whole = operand.base or operand
        self.expect(whole.name, Result(whole.values, whole.dtype, **tolerance))

    def refuses(self, cause, expression):
        self.run(f"refuses({lua(cause)}, function() return {expression} end)")


def all_cases(kind, seeds):
    """Each case's name, its generator, and the generator's further arguments."""
    for path in sorted(pathlib.Path(__file__).with_name("numpy_math").glob("*.py")):
        for name, generator in runpy.run_path(str(path)).items():
            if hasattr(generator, "counts"):
                count, items = generator.counts[kind], generator.items
                items = random.Random(name).sample(items, len(items))
                for number in range(seeds * (len(items) if count is None else count)):
                    yield f"{path.stem}/{name}/{number}", generator, [items[number % len(items)]] if items else []


def main(kind, pattern, seeds, shard, shards):
    """Writes each case as a count, and that many strings: its name, its Lua and its data."""
    warnings.simplefilter("ignore")  # values overflow on purpose
    chosen = [each for each in all_cases(kind, int(seeds)) if re.match(pattern, each[0])]
    written = []  # held back, so that a generator's error is all that it prints
    for name, generator, arguments in chosen[int(shard) - 1 :: int(shards)]:
        random.seed(name)
        numpy.random.seed(zlib.crc32(name.encode()))
        case = Case(kind != "host")
        generator(case, *arguments)
        strings = [name.encode(), "\n".join(case.lines).encode(), *case.blobs]
        written += [struct.pack("I", len(strings))] + [struct.pack("I", len(each)) + each for each in strings]
    sys.stdout.buffer.writelines(written)


if __name__ == "__main__":
    sys.modules["numpy_cases"] = sys.modules[__name__]  # for the families to import
    main(*sys.argv[1:])
