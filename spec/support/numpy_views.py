"""NumPy's side of spec/arrays/numpy_spec.lua: numpy_views.py SEED COUNT

Prints random programs of views, assignments and casts, one Lua statement to a line, with a blank
line after each program. NumPy runs every step too, and what it gets is written into the checks.
"""
import math
import random
import sys
import warnings

import numpy

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64
            float16 float32 float64 complex64 complex128""".split()
BREADTH = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
FLOATS = [0.0, -0.0, 0.5, -1.5, 127.9, 255.5, -129.0, 65520.0, 2.0**31, 2.0**63, -1e30, 1e-7, math.inf]
STEPS, MOST_ELEMENTS = 14, 600


def lua(value):
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(lua, value)) + "}"
    if isinstance(value, bytes):
        return '"' + "".join(f"\\{byte}" for byte in value) + '"'
    if isinstance(value, complex):
        return f"{{re = {lua(value.real)}, im = {lua(value.imag)}}}"
    if isinstance(value, float):
        return value.hex().replace("inf", "math.huge")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and abs(value) >= 2**63:
        return hex(value % 2**64)
    return repr(value)


def random_element(dtype):
    if dtype.kind == "b":
        return random.random() < 0.5
    if dtype.kind in "iu":
        limits = numpy.iinfo(dtype)
        return random.choice([random.randint(0, 99), random.randint(limits.min, limits.max)])
    parts = [random.choice([random.choice(FLOATS), random.uniform(-300, 300)]) for _ in range(2)]
    return complex(*parts) if dtype.kind == "c" else parts[0]


def random_array(dtype, shape):
    dtype = numpy.dtype(dtype)
    return numpy.array([random_element(dtype) for _ in range(math.prod(shape))], dtype).reshape(shape)


def random_shape():
    return [random.choice([1, 2, 2, 3, 4, 4, 5, 6] * 5 + [0]) for _ in range(random.choice([1, 2, 2, 3, 3, 4]))]


def converted(array, dtype):
    """None for a cast of NaN to another float, whose bits are not promised."""
    dtype = numpy.dtype(dtype)
    if array.dtype.kind == "f" and dtype.kind in "iu":  # NumPy leaves what does not fit undefined
        limits = numpy.iinfo(dtype)
        values = [0 if x != x else int(min(max(x, limits.min), limits.max)) for x in array.ravel().tolist()]
        return numpy.array(values, dtype).reshape(array.shape)
    if dtype.kind in "fc" and dtype != array.dtype and numpy.isnan(array).any():
        return None
    return array.astype(dtype, order="C")


def position(index, extent):
    return random.choice([index + 1, index - extent])


def some_range(extent, count, step):
    """A range of `count` positions, for Lua and for NumPy."""
    if count == 0:
        first = random.randint(1, extent + 1)
        return [first, first - 1], slice(0, 0)
    reach = (count - 1) * abs(step)
    low = random.randint(0, extent - 1 - reach)
    first, last = (low, low + reach) if step > 0 else (low + reach, low)
    past = last + (1 if step > 0 else -1)
    ends = [position(first, extent), position(last, extent)]
    return ends + ([] if step == 1 else [step]), slice(first, past if past >= 0 else None, step)


def some_count_and_step(extent):
    step = random.choice([1, 1, 1, -1, 2, -2, 3])
    most = -(-extent // abs(step))
    return (0 if random.random() < 0.02 else random.randint((most + 1) // 2, most)), step


def selection(array):
    entries = []
    for extent in array.shape[: random.randint(min(1, array.ndim), array.ndim)]:
        choice = random.random()
        if choice < 0.2 and extent > 0:
            index = random.randrange(extent)
            entries.append((position(index, extent), index))
        elif choice < 0.4:
            entries.append(([], slice(None)))
        else:
            entries.append(some_range(extent, *some_count_and_step(extent)))
    return part(array, entries)


def part(array, entries):
    return f"[{lua([key for key, _ in entries])}]", array[(*[index for _, index in entries], ...)]


class Program:
    def __init__(self):
        self.arrays = {}
        self.make(random.choice(DTYPES), random_shape())

    def define(self, expression, array):
        name = f"a{len(self.arrays) + 1}"
        self.arrays[name] = array
        print(f"{name} = {expression}")
        strides = [s // array.itemsize if n > 1 and array.size else False for s, n in zip(array.strides, array.shape)]
        facts = array.dtype.name, array.shape, strides, array.flags.c_contiguous, not array.flags.writeable
        print(f"is_laid_out({name}, {lua(facts)})")
        return name

    def make(self, dtype, shape):
        array = random_array(dtype, shape)
        return self.define(f"new({lua(array.dtype.name)}, {lua(shape)}, {lua(array.tobytes())})", array)

    def refuses(self, cause, statement):
        print(f"refuses({lua(cause)}, function() {statement} end)")

    def check(self, name, array):
        print(f"holds({name}, {lua(array.tobytes())})")

    def select(self, name, array):
        key, view = selection(array)
        if view.ndim > 0:
            self.define(name + key, view)
        elif not numpy.isnan(view):
            print(f"same({lua(view.item())}, {name}{key})")

    def index(self, name, array):
        at = random.randrange(array.size or 1)
        if array.size and not numpy.isnan(array.flat[at]):
            print(f"same({lua(array.flat[at].item())}, {name}[{at + 1}])")

    def transpose(self, name, array):
        if array.ndim > 0:
            i, j = random.randrange(array.ndim), random.randrange(array.ndim)
            axes = f"{position(i, array.ndim)}, {position(j, array.ndim)}"
            self.define(f"{name}:transpose({axes})", array.swapaxes(i, j))

    def permute(self, name, array):
        order = random.sample(range(array.ndim), array.ndim)
        self.define(f"{name}:permute{lua([position(i, array.ndim) for i in order])}", array.transpose(order))

    def reshape(self, name, array):
        shape, left = [], array.size
        while left != 1 and len(shape) < 4:
            shape.append(random.choice([n for n in range(1, 8) if left % n == 0]))
            left //= shape[-1]
        shape += [left] if left != 1 else []
        view = array.reshape(shape)
        if array.size == 0 or numpy.may_share_memory(view, array):
            self.define(f"{name}:reshape{lua(shape)}", view)
        else:
            self.refuses("contiguous()", f"{name}:reshape{lua(shape)}")

    def broadcast(self, name, array):
        shape = [2] * random.randint(0, 1) + [random.randint(1, 3) if n == 1 else n for n in array.shape]
        if math.prod(shape) <= MOST_ELEMENTS:
            self.define(f"{name}:broadcast_to{lua(shape)}", numpy.broadcast_to(array, shape))

    def reinterpret(self, name, array):
        dtype = numpy.dtype(random.choice(DTYPES[1:]))
        if array.dtype == bool or array.size == 0 or array.ndim == 0:
            return
        call = f"{name}:view({lua(dtype.name)})"
        try:
            view = array.view(dtype)
        except ValueError:
            return self.refuses("view", call)
        offsets = [view.ctypes.data] + [s for s, n in zip(view.strides, view.shape) if n > 1]
        if any(offset % dtype.itemsize for offset in offsets):
            self.refuses("view", call)
        else:
            self.define(call, view)

    def component(self, name, array):
        if array.dtype.kind == "c":
            which = random.choice(["real", "imag"])
            self.define(f"{name}:{which}()", getattr(array, which))

    def copy(self, name, array):
        call = random.choice([f"{name}:clone()", f"{name}:contiguous()", f"copy({name})"])
        self.define(call, array if "contiguous" in call and array.flags.c_contiguous else array.copy())

    def cast(self, name, array):
        dtype = random.choice(DTYPES)
        call = random.choice([f"{name}:astype({lua(dtype)})", f"copy({lua(dtype)}, {name})"])
        if array.dtype.kind == "c" and numpy.dtype(dtype).kind not in "bc":
            self.refuses("imaginary", call)
        elif (result := converted(array, dtype)) is not None:
            self.define(call, result)

    def store(self, statement, target, source):
        if not target.flags.writeable:
            self.refuses("read-only", statement)
        elif BREADTH[source.dtype.kind] > BREADTH[target.dtype.kind]:
            self.refuses("cannot hold", statement)
        elif (values := converted(source, target.dtype)) is not None:
            target[...] = values
            print(statement)

    def strided(self, dtype, shape):
        """Defines a new array of this shape, with its axes in any order and maybe reversed."""
        order = random.sample(range(len(shape)), len(shape))
        name = self.make(dtype, [shape[order.index(axis)] for axis in range(len(shape))])
        name = self.define(f"{name}:permute{lua([i + 1 for i in order])}", self.arrays[name].transpose(order))
        if shape and random.random() < 0.5:
            name = self.define(name + "[{{nil, nil, -1}}]", self.arrays[name][::-1])
        return name

    def assign(self, name, array):
        key, target = selection(array)
        shape = [random.choice([n, n, 1]) for n in target.shape[random.randint(0, target.ndim) // 2 :]]
        if random.random() < 0.4 and 0 not in shape:
            values = random_array(array.dtype, random.choice([shape, []]))
            self.store(f"{name}{key} = {lua(values.tolist())}", target, values)
        else:
            source = self.strided(random.choice([array.dtype, random.choice(DTYPES)]), shape)
            self.store(f"{name}{key} = {source}", target, self.arrays[source])

    def assign_overlapping(self, name, array):
        is_shift, entries = random.random() < 0.6, []
        for extent in array.shape:
            count, step = some_count_and_step(extent)
            other_step = step if is_shift else random.choice([1, -1, -step])
            entries.append((some_range(extent, count, step), some_range(extent, count, other_step)))
        (to, target), (key, source) = (part(array, [pair[side] for pair in entries]) for side in (0, 1))
        forms = [f"{name}{to} = {name}{key}", f"{name}{to}:copy_from({name}{key})"]
        if array.ndim > 0:
            self.store(random.choice(forms), target, source)

    def assign_another(self, name, array):
        alike = [other for other, each in self.arrays.items() if each.shape == array.shape]
        source = random.choice(alike)
        self.store(f"{name}[{{}}] = {source}", array, self.arrays[source])

    def copy_from(self, name, array):
        source = self.strided(array.dtype, random.sample(array.shape, array.ndim))
        values = self.arrays[source].reshape(array.shape)
        self.store(f"{name}:copy_from({random.choice([source, lua(values.tobytes())])})", array, values)

    def fill(self, name, array):
        value = random_array(array.dtype, [])
        self.store(f"{name}:fill({lua(value.item())})", array, value)


ACTIONS = [
    *[Program.select, Program.assign, Program.assign_overlapping] * 3,
    *[Program.reshape, Program.cast, Program.component, Program.assign_another] * 2,
    *[Program.transpose, Program.permute, Program.broadcast, Program.reinterpret, Program.copy],
    *[Program.copy_from, Program.fill, Program.index, Program.check],
]

warnings.simplefilter("ignore")  # casts overflow on purpose
random.seed(int(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    program = Program()
    for _ in range(STEPS):
        random.choice(ACTIONS)(program, *random.choice(list(program.arrays.items())[-4:]))
    for item in program.arrays.items():
        program.check(*item)
    print()
