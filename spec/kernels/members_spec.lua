local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local nvrtc = require "cuda.compiler.nvrtc"
local support = require "spec.support"
local tables = require "cuda.support.tables"
local refuses, ONE, fake = support.refuses, support.ONE, support.fake

local SOURCE = [[
  namespace n { struct Base { int id; }; struct Empty {}; enum class Mode : unsigned char { a }; }
  template <class T, int N> struct Tile { T v[N][2]; };
  struct Job : n::Base, n::Empty {
    float t; float2 d; const float *in; float *out; n::Mode mode; bool on; n::Empty none;
    Tile<short, 2> tile; static int shared;
  };
  struct Odd { unsigned low : 3; int : 2; int high : 7; union { int i; float f; }; n::Mode mode : 2; };
  struct Twice : n::Base { int id; };
  struct __attribute__((packed)) Tight { char c; double *p; long long n; };
  __global__ void run(int, Job job) {
    job.out[0] = job.id + job.t + job.d.x * job.d.y + job.in[0] + int(job.mode) + job.on + job.tile.v[1][0];
  }
  __global__ void odd(Odd odd, int *out) { out[0] = odd.low, out[1] = odd.high, out[2] = odd.i; }
  namespace { __global__ void hidden(Twice, Tight) {} }
  struct Word { union { char low; struct { short a, b; }; }; union { int i; float f; }; };
  namespace own { struct float2 { int x, y; }; struct int2 { int x, n; }; }
  struct Namesakes { own::float2 f; own::int2 i; };
  __global__ void word(Word word) {}
  __global__ void namesakes(Namesakes namesakes) {}
  struct Rows { const uint4 *rows; };
  __global__ void cast(Rows r, unsigned *out) { *out = *(const unsigned *)r.rows; }
  #define MAKE(name) __global__ void name(Tile<short, 1> tile, const __grid_constant__ n::Base) {}
  MAKE(made)
  template <class... T> __global__ void pack(T... all) {}]]

local launched = support.launched

local function job(changes)
  local x = cuda.pinned_array("float32", { 5 })
  return tables.merge({
    id = 1,
    t = 2,
    d = { 3, 4 },
    ["in"] = x,
    out = x,
    mode = 200,
    on = true,
    tile = { v = { { 6, 7 }, { 8, 9 } } },
  }, changes)
end

for _, compiler in ipairs { "nvrtc", "nvcc" } do
  local function options(more)
    more = tables.merge({ arch = cuda.Device().arch }, more)
    return compiler == "nvcc" and support.nvcc(more) or more
  end
  local program = support.once(function()
    return cuda.Program(SOURCE, options { name_expressions = "pack<char, n::Base, Tile<int, 1>>" })
  end)

  describe("a table of members, with " .. compiler, function()
    it("#fake is laid out as the compiler says", function()
      local given = job()
      local at = given.out.address
      assert.equal(
        ("<i4 f ff i8 i8 BB xx hhhh xxxx"):pack(1, 2, 3, 4, at, at, 200, 1, 6, 7, 8, 9),
        select(2, launched(program():kernel "run", 0, given))
      )
    end)

    it("#fake holds bit-fields, unions, hidden names and packed members", function()
      local odd = program():kernel "odd"
      assert.equal(
        ("<I4 f I4"):pack(5 | 0x7e << 5, 1.5, 3),
        (launched(odd, { low = 5, high = -2, f = 1.5, mode = 3 }, cuda.null))
      )
      refuses(
        "member high (int): expected an integer from -64 to 63, got 64",
        odd,
        ONE,
        { low = 0, high = 64 },
        cuda.null
      )
      refuses(
        "'i' and 'f' share their place",
        odd,
        ONE,
        { low = 0, high = 0, i = 1, f = 1 },
        cuda.null
      )
      refuses("the member 'i' (int) is missing", odd, ONE, { low = 0, high = 0 }, cuda.null)
      local x = cuda.device_array("float64", 1)
      assert.same({ ("<i4i4"):pack(1, 2), ("<bi8i8"):pack(3, x.address, 4) }, {
        launched(program():kernel "hidden", { ["Base::id"] = 1, id = 2 }, { c = 3, p = x, n = 4 }),
      })
    end)

    it("#fake takes one choice from each union", function()
      local word = program():kernel "word"
      assert.equal(("<i4i4"):pack(1, 2), launched(word, { low = 1, i = 2 }))
      if not program().log:find "does not declare anything" then -- as older NVRTCs say
        assert.equal(("<hhf"):pack(1, 2, 3), launched(word, { a = 1, b = 2, f = 3 }))
        refuses("'low' and 'b' share their place", word, ONE, { low = 1, b = 2, i = 3 })
        refuses("'b' (short) is missing", word, ONE, { a = 1, i = 3 })
      end
    end)

    it("#fake does not take a struct for the vector that has its name", function()
      assert.equal(
        ("<i4i4i4i4"):pack(1, 2, 3, 4),
        launched(program():kernel "namesakes", { f = { x = 1, y = 2 }, i = { x = 3, n = 4 } })
      )
    end)

    it("#device checks a pointer to a vector that the code only casts", function()
      local cast, words = program():kernel "cast", cuda.device_array("uint32", 8)
      refuses("expected a uint32 array", cast, ONE, { rows = words:view "float32" }, words)
      refuses("aligned to 16", cast, ONE, { rows = words:slice(2) }, words)
      cast(ONE, { rows = words:slice(5) }, words)
    end)

    it("#fake is found for a kernel that a macro made, and for an unused parameter", function()
      assert.same(
        { ("<hh"):pack(1, 2), ("<i4"):pack(3) },
        { launched(program():kernel "made", { v = { { 1, 2 } } }, { id = 3 }) }
      )
    end)

    it("#fake is found for each parameter of a pack", function()
      local kernel = program():kernel "pack<char, n::Base, Tile<int, 1>>"
      assert.same(
        { "\1", ("<i4"):pack(2), ("<i4i4"):pack(3, 4) },
        { launched(kernel, 1, { id = 2 }, { v = { { 3, 4 } } }) }
      )
    end)

    it("#gpu reaches the kernel", function()
      local given, out = job(), cuda.pinned_array("int32", 3)
      program():kernel "run"(ONE, 0, given)
      assert.equal(1 + 2 + 12 + 5 + 200 + 1 + 8, given.out[1])
      program():kernel "odd"(ONE, { low = 5, high = -2, i = 9, mode = 0 }, out)
      assert.same({ 5, -2, 9 }, out:to_table())
    end)

    it("#device comes only from the text that the code came from", function()
      local folder <close> = support.folder()
      folder:write("p.h", "struct P { int a, b; };")
      local source = '#include "p.h"\n__global__ void k(P) {}'
      local built = cuda.Program(source, options { include_path = folder.path })
      folder:write("p.h", "struct P { int b, a; };")
      refuses("a header of kernel.cu has changed", built:kernel "k", ONE, { a = 1, b = 2 })
      refuses("a header of kernel.cu has changed", built.sizeof, built, "P")
      built:kernel "k"(ONE, cuda.struct("ii", 1, 2))
    end)

    it("#device has a size", function()
      assert.equal(256 * 4 * 2, program():sizeof "Tile<float, 256>")
      refuses({ "sizeof(1)", "Absent" }, program().sizeof, program(), "Absent")
    end)
  end)
end

describe("a table of members", function()
  local run = support.once(function()
    return cuda.kernel(SOURCE, "run")
  end)

  it("#device is refused by the member at fault", function()
    local x = cuda.device_array("float32", 4)
    local without = job()
    without.t = nil
    refuses("run: argument 2 (Job): the member 't' (float) is missing", run(), ONE, 0, without)
    for message, changes in pairs {
      ["there is no member 'tiles' (did you mean 'tile'?)"] = { tiles = 1 },
      ["members go by name, as in { id = ... }, and the table has the key 1"] = { 1 },
      ['member t (float): expected a number, got "2"'] = { t = "2" },
      ["member on (bool): expected true or false, got 1"] = { on = 1 },
      ["member mode (n::Mode): expected an integer"] = { mode = 256 },
      ["member d (float2): the component 'y' is missing"] = { d = { x = 1 } },
      ["member tile.v[2][1] (short): expected an integer from"] = {
        tile = { v = { { 1, 2 }, { 1e6, 2 } } },
      },
      ["member tile.v (short[2][2]): expected a list of 2 items, got 1"] = {
        tile = { v = { { 1, 2 } } },
      },
      ['a table with the key "z"'] = { tile = { v = { { 1, 2 }, { 3, 4 }, z = 2 } } },
      ["member out (float *): expected a float32 array, got int32"] = { out = x:view "int32" },
      ["member in (const float *): the view is not contiguous"] = { ["in"] = x[{ { 1, -1, 2 } }] },
      ["member out (float *): the array is read-only"] = { out = x:broadcast_to { 1, 4 } },
      ["member out (float *): a kernel cannot reach a host array"] = {
        out = cuda.host_array("float32", 1),
      },
    } do
      refuses(message, run(), ONE, 0, job(changes))
    end
    run()(ONE, 0, job { ["in"] = x:broadcast_to { 1, 4 }, d = { x = 1, y = 2 }, none = {} })
  end)

  it("#fake has its arrays tracked, and a const member's as read", function()
    local stream = cuda.Stream()
    local given = job { ["in"] = cuda.pinned_array("float32", 1) }
    cuda.launch(stream, ONE, run(), 0, given)
    assert.equal(0, given["in"][1])
    assert.equal(1, fake.queued(stream.handle))
    assert.equal(5, given.out[1])
    assert.equal(0, fake.queued(stream.handle))
  end)

  it("#fake is refused if an array is closed while the layout is found", function()
    local given, compile = job(), nvrtc.run
    local kernel = cuda.kernel(SOURCE, "run", { cache = false })
    local stubbed = stub(nvrtc, "run", function(...)
      given.out:close()
      return compile(...)
    end)
    finally(function()
      stubbed:revert()
    end)
    refuses("member in (const float *): this cuda.Array is closed", kernel, ONE, 0, given)
  end)

  it("#device costs one compile for the program, and none until it is used", function()
    local watched = spy.on(nvrtc, "run")
    finally(function()
      watched:revert()
    end)
    local program = cuda.Program(
      "struct S { float *p; int n; }; __global__ void a(S) {} __global__ void b(S) {}",
      { cache = false }
    )
    program:kernel "a"(ONE, cuda.struct("Pi", cuda.null, 1))
    assert.spy(watched).called(1)
    program:kernel "a"(ONE, { p = cuda.null, n = 1 })
    program:kernel "b"(ONE, { p = cuda.null, n = 1 })
    assert.spy(watched).called(2)
  end)

  it("#fake is laid out as the code is, where a header tests for a debug build", function()
    local source =
      "struct S {\n#ifdef __CUDACC_DEBUG__\nint b, a;\n#else\nint a, b;\n#endif\n}; __global__ void k(S) {}"
    assert.equal(("<i4i4"):pack(1, 2), launched(cuda.kernel(source), { a = 1, b = 2 }))
    assert.equal(
      ("<i4i4"):pack(2, 1),
      launched(cuda.kernel(source, { debug = true }), { a = 1, b = 2 })
    )
  end)

  it("#fake takes bytes for a 128-bit integer", function()
    local kernel = cuda.kernel(
      "struct S { __int128 n; }; __global__ void k(S, unsigned __int128) {}",
      { flags = "--device-int128" }
    )
    local bytes = ("<i16"):pack(-2)
    assert.same({ bytes, bytes }, { launched(kernel, { n = bytes }, bytes) })
  end)

  it("#fake works after a link", function()
    for _, option in ipairs { "relocatable_device_code", "link_time_optimization" } do
      local linked = cuda.link {
        cuda.Program("__device__ int f() { return 1; }", { [option] = true }),
        cuda.Program("struct S { short a; int b; }; __global__ void k(S) {}", { [option] = true }),
      }
      assert.equal(("<hxxi4"):pack(1, 2), launched(linked:kernel "k", { a = 1, b = 2 }))
      assert.equal(8, linked:sizeof "S")
    end
  end)

  it("#device follows a header that a macro asks about, until that changes", function()
    local folder <close> = support.folder()
    folder:write("p.h", "struct P { int a; }; __device__ float v[4];")
    local source = '#define HAS(x) __has_include(x)\n#include "p.h"\n__global__ void k(P) {}'
    local first = cuda.Program(source, { include_path = folder.path })
    local second = cuda.Program(source, { include_path = folder.path })
    first:kernel "k"(ONE, { a = 1 })
    assert.equal("float32", first:variable("v").dtype)
    folder:write("p.h", "struct P { float a; }; __device__ int v[4];")
    refuses("has changed", second:kernel "k", ONE, { a = 1 })
    refuses("has changed", second.variable, second, "v")
  end)

  it("#device needs a source", function()
    local cubin = cuda.Program("struct S { int a; }; __global__ void k(S) {}").cubin
    local program = from_bytes("k.cubin", cubin)
    refuses({ "k.cubin has no source", "cuda.struct" }, program:kernel "k", ONE, { a = 1 })
    refuses("k.cubin has no source", program.sizeof, program, "S")
  end)
end)

describe("#fake a list of components or items", function()
  local kernel = support.once(function()
    return cuda.kernel "struct S { int v[2]; }; __global__ void k(dim3, S) {}"
  end)

  it("is refused if it holds anything else", function()
    refuses(
      '(dim3): expected a list, got a table with the key "y"',
      kernel(),
      ONE,
      { 2, y = 3 },
      {}
    )
    refuses("has a hole", kernel(), ONE, { 2, [3] = 3 }, {})
    refuses("has an index 0", kernel(), ONE, { 1 }, { v = { [0] = 1, 2 } })
  end)

  it("may come from table.pack, and has no metamethod called", function()
    local class = { __len = error, __index = error }
    assert.same(
      { ("<i4i4i4"):pack(2, 3, 1), ("<i4i4"):pack(4, 5) },
      { launched(kernel(), setmetatable(table.pack(2, 3), class), { v = table.pack(4, 5) }) }
    )
  end)
end)

describe("program:sizeof", function()
  it("needs no GPU, and takes only a type", function()
    local program = cuda.Program("#define N 3\nstruct alignas(16) S { char c[N]; };", support.SM_90)
    assert.same(
      { 16, 12, 1 },
      { program:sizeof "S", program:sizeof "int[N]", program:sizeof "char" }
    )
    for _, text in ipairs { "", "int) + (1", "int; int", "int // x", "int\n" } do
      refuses("expected a type", program.sizeof, program, text)
    end
  end)
end)
