"""NumPy's side of spec/interop/npy_spec.lua.

write FOLDER     saves arrays in every form, and prints for each: name, dtype, shape, row-major bytes
describe FILE... prints the same for files that exist
"""
import itertools
import sys

import numpy

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128".split()


def describe(path, array):
    plain = array.astype(array.dtype.newbyteorder("<")).tobytes("C")
    print(path, array.dtype.name, ",".join(map(str, array.shape)), plain.hex(), sep="|")


def write(folder):
    random = numpy.random.default_rng(1)
    forms = itertools.product(DTYPES, "<>", "CF", [(), (0,), (2, 0, 3), (5,), (2, 3), (3, 1, 4, 2)])
    for number, (dtype, byte_order, order, shape) in enumerate(forms):
        values = random.integers(0, 2 if dtype == "bool" else 120, shape)
        if dtype.startswith("complex"):
            values = values + 1j * random.normal(size=shape)
        array = numpy.array(values, numpy.dtype(dtype).newbyteorder(byte_order), order=order)
        for major in 1, 2, 3:
            path = f"{folder}/{number}-{major}.npy"
            with open(path, "wb") as file:
                numpy.lib.format.write_array(file, array, (major, 0))
            describe(path, array)
    numpy.save(f"{folder}/large", numpy.asfortranarray(numpy.arange(700_000, dtype=">i4").reshape(700, 1000)))
    numpy.save(f"{folder}/objects", numpy.array([{}], object))
    numpy.save(f"{folder}/records", numpy.zeros(2, [("x", "f4"), ("y", "i2")]))
    numpy.save(f"{folder}/complex", numpy.zeros(2, numpy.clongdouble))
    numpy.save(f"{folder}/strings", numpy.array(["text"]))
    numpy.save(f"{folder}/dates", numpy.zeros(2, "datetime64[ns]"))
    numpy.savez(f"{folder}/archive", numpy.zeros(2))


if sys.argv[1] == "write":
    write(sys.argv[2])
else:
    for name in sys.argv[2:]:
        describe(name, numpy.load(name))
