"""Exchanges arrays between Lua and real DLPack libraries. Prints the name of each step that passed.

usage: consumers.py BRIDGE numpy|torch|cupy
"""
import ctypes
import sys
import threading
import weakref

NAME, USED = b"dltensor_versioned", b"used_dltensor_versioned"
POINTER, TEXT = ctypes.c_void_p, ctypes.c_char_p
CUDA, CUDA_HOST = 2, 3


def declare(function, result, *parameters):
    function.restype, function.argtypes = result, parameters
    return function


bridge = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
bridge_run = declare(bridge.bridge_run, TEXT, POINTER, TEXT, ctypes.POINTER(POINTER))
python = ctypes.pythonapi
new_capsule = declare(python.PyCapsule_New, ctypes.py_object, POINTER, TEXT, POINTER)
capsule_pointer = declare(python.PyCapsule_GetPointer, POINTER, ctypes.py_object, TEXT)
rename_capsule = declare(python.PyCapsule_SetName, ctypes.c_int, ctypes.py_object, TEXT)
state = declare(bridge.bridge_open, POINTER)()


def lua(source, pointer=None):
    slot = POINTER(pointer)
    error = bridge_run(state, source.encode(), ctypes.byref(slot))
    if error:
        raise RuntimeError(error.decode())
    return slot.value


def close_lua():
    declare(bridge.bridge_close, None, POINTER)(state)


class FromLua:
    def __init__(self, array, device_type):
        self.array, self.device_type = array, device_type

    def __dlpack__(self, **_):
        return new_capsule(lua(f"return {self.array}:to_dlpack()"), NAME, None)

    def __dlpack_device__(self):
        return self.device_type, 0


def to_lua(name, tensor):
    capsule = tensor.__dlpack__(max_version=(1, 0))
    lua(f"{name} = cuda.from_dlpack(...)", capsule_pointer(capsule, NAME))
    rename_capsule(capsule, USED)


def listed(name):
    """The elements of a Lua array, as Lua reads them, in row-major order."""
    text = lua(f"""
      local items = {{}}
      for i, value in ipairs({name}) do items[i] = tostring(value):gsub("i$", "j") end
      text = cuda.host_array("uint8", {{ string.byte(table.concat(items, " ") .. "\\0", 1, -1) }})
      return text.ptr""")
    return [complex(item) for item in ctypes.string_at(text).decode().split()]


def agrees_on_views(library, kind, device_type, backwards, wait=lambda: None):
    """Each side takes a view of a ramp, and the other must see the same elements."""
    lua(f's = cuda.{kind}_array("float32", 3, 4); ramp(s, 0)')
    whole = library.from_dlpack(FromLua("s", device_type))
    views = {"s:transpose()": whole.T, "s[{ { 2, 3 }, { 2, 4, 2 } }]": whole[1:, 1::2]}
    if backwards:
        views["s[{ { 3, 1, -1 }, { 4, 1, -2 } }]"] = whole[::-1, ::-2]
    for source, view in views.items():
        assert library.from_dlpack(FromLua(source, device_type)).tolist() == view.tolist(), source
        to_lua("v", view)
        assert listed("v") == sum(view.tolist(), []), source
    to_lua("v", whole.T)
    lua("v[{ 2 }] = -1; cuda.Device():sync()")
    assert whole[:, 1].tolist() == [-1, -1, -1], whole
    to_lua("v", library.broadcast_to(whole[0], (2, 4)))
    lua("assert(v.is_read_only and v:get(2, 4) == 3)")
    print("agrees on strides", flush=True)

    for dtype in "complex64", "complex128":
        lua(f'z = cuda.{kind}_array("{dtype}", {{ {{ re = 1, im = -2 }}, 3 }})')
        waves = library.from_dlpack(FromLua("z", device_type))
        assert waves.dtype == getattr(library, dtype) and waves.tolist() == [1 - 2j, 3], waves
        turned = waves * 1j
        wait()
        to_lua("v", turned)
        assert listed("v") == [2 + 1j, 3j]
    lua("v:close(); collectgarbage(); cuda.Device():trim()")
    print("agrees on complex numbers", flush=True)


def delete_on_thread(views):
    thread = threading.Thread(target=views.clear)
    thread.start()
    thread.join()


def ramp(start):
    return [[start + 4 * row + column for column in range(4)] for row in range(3)]


def with_numpy():
    import numpy

    lua('a = cuda.pinned_array("float32", 3, 4); ramp(a, 10)')
    view = numpy.from_dlpack(FromLua("a", CUDA_HOST))
    assert view.ctypes.data == lua("return a.ptr")
    assert view.dtype == numpy.float32 and view.tolist() == ramp(10), view
    print("views a pinned array", flush=True)

    to_lua("b", view)
    lua('assert(b.kind == "pinned" and b.address == a.address); ramp(b, 20); assert(b[1] == 20)')
    assert view.tolist() == ramp(20), view
    print("lends pinned memory to a kernel", flush=True)

    own = numpy.arange(12, dtype=numpy.int16).reshape(3, 4)
    alive = weakref.ref(own)
    to_lua("c", own)
    assert lua('assert(c.kind == "host" and c:get(3, 2) == 9); c[1] = -5; return c.ptr') == own.ctypes.data
    assert own[0, 0] == -5
    del own
    assert alive() is not None
    lua("c:close(); cuda.Device():trim()")
    assert alive() is None
    print("lends its own memory until the array closes", flush=True)

    for dtype in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split():
        to_lua("d", numpy.ones(3, dtype))
        lua(f'assert(d.dtype == "{dtype}"); d = cuda.pinned_array(d)')
        back = numpy.from_dlpack(FromLua("d", CUDA_HOST))
        assert back.dtype == dtype and back.tolist() == [1, 1, 1], back
    print("agrees on dtypes", flush=True)

    agrees_on_views(numpy, "pinned", CUDA_HOST, backwards=True)
    to_lua("r", numpy.frombuffer(b"abcd", numpy.uint8))
    lua("assert(r.is_read_only and r[1] == 97)")
    repeated = numpy.from_dlpack(FromLua("a:broadcast_to(2, 3, 4)", CUDA_HOST))
    assert not repeated.flags.writeable and repeated.tolist() == [ramp(20)] * 2, repeated
    print("agrees on what is read-only", flush=True)

    close_lua()
    assert view.tolist() == ramp(20), view
    views = [view, back]
    del view, back
    delete_on_thread(views)
    print("outlives the Lua state", flush=True)


def with_torch():
    import torch

    lua('a = cuda.device_array("float32", 3, 4); ramp(a, 10)')
    view = torch.from_dlpack(FromLua("a", CUDA))
    assert view.is_cuda and view.data_ptr() == lua("return a.ptr")
    assert view.dtype == torch.float32 and view.tolist() == ramp(10), view
    print("views a device array", flush=True)

    own = torch.zeros(5, 3, 4, device="cuda")[2]
    torch.cuda.synchronize()
    to_lua("b", own)
    assert lua('assert(b.kind == "device"); ramp(b, 20); cuda.Device():sync(); return b.ptr') == own.data_ptr()
    assert own.tolist() == ramp(20), own
    print("lends device memory to a kernel", flush=True)

    stream = torch.cuda.Stream()
    lua("ramp(b, 30, cuda.Stream.from_handle(...))", stream.cuda_stream)
    with torch.cuda.stream(stream):
        assert own.tolist() == ramp(30), own
    print("lends a stream", flush=True)

    pinned = torch.zeros(3, 4, dtype=torch.float32, pin_memory=True)
    lua('p = cuda.wrap(..., "float32", 3, 4); assert(p.kind == "pinned")', pinned.data_ptr())
    lua("ramp(p, 40); assert(p[1] == 40); p:close()")
    assert pinned.tolist() == ramp(40), pinned
    print("lends pinned memory to a kernel", flush=True)

    lua('h = cuda.device_array("bfloat16", { 1.5, -2 })')
    halves = torch.from_dlpack(FromLua("h", CUDA))
    assert halves.dtype == torch.bfloat16 and halves.tolist() == [1.5, -2], halves
    for ours, theirs in ("float8_e4m3", torch.float8_e4m3fn), ("float8_e5m2", torch.float8_e5m2):
        lua(f'e = cuda.device_array("{ours}", {{ 1.5, -448 }})')
        small = torch.from_dlpack(FromLua("e", CUDA))
        assert small.dtype == theirs and small.float().tolist() == [1.5, -448], small
        to_lua("f", small)
        lua(f'assert(f.dtype == "{ours}" and f[2] == -448)')
    print("agrees on bfloat16 and the 8-bit floats", flush=True)

    agrees_on_views(torch, "device", CUDA, backwards=False, wait=torch.cuda.synchronize)

    close_lua()
    assert view.tolist() == ramp(10), view
    views = [view, halves]
    del view, halves
    delete_on_thread(views)
    print("outlives the Lua state", flush=True)


def with_cupy():
    import cupy

    agrees_on_views(cupy, "device", CUDA, backwards=True, wait=cupy.cuda.Device().synchronize)
    close_lua()


lua("""
  cuda = require "cuda"
  local kernel = cuda.kernel [[
    __global__ void ramp(float *out, float start) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      out[i] = start + i;
    }]]
  function ramp(array, start, stream)
    cuda.launch(stream or cuda.Device().default_stream, { grid = 3, cluster = 2, block = 2 }, kernel, array, start)
  end
""")
{"numpy": with_numpy, "torch": with_torch, "cupy": with_cupy}[sys.argv[2]]()
