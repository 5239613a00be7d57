local cuda = require "cuda"
local from_bytes = require "spec.support.from_bytes"
local support = require "spec.support"
local refuses = support.refuses

local SOURCE = [[
  struct Pair { int a, b; };
  struct Traits { typedef float value; };
  template <class T> struct Box { T items[3]; typedef T item; };
  __global__ void plain(float factor, const float *in, float4 *out, Pair pair, bool flag) {}
  namespace space { __global__ void nested(unsigned long long n, void **list, Box<double> box) {} }
  __global__ void nothing() {}
  extern "C" __global__ void bare(int n) {}
  template <class T, unsigned N> __global__ void fill(T *x, T value) { x[N] = value; }
  template __global__ void fill<short, 2>(short *, short);
  template <class T> __global__ void traits(typename T::value *x) {}
  template __global__ void traits<Traits>(float *);
  template <class T> __global__ void boxed(typename Box<T>::item *x) {}
  template __global__ void boxed<int>(int *);]]

local compiled = support.once(function()
  return cuda.Program(SOURCE, support.SM_90)
end)

local function saved(format)
  return from_bytes("k." .. format, compiled()[format])
end

for _, format in ipairs { "cubin", "ptx" } do
  describe("a kernel of a ." .. format .. " file", function()
    it("has the types that its source gave it", function()
      local program = saved(format)
      for _, name in ipairs { "plain", "space::nested", "nested", "nothing", "fill<short, 2>" } do
        assert.same(compiled():kernel(name).params, program:kernel(name).params)
      end
    end)

    it("needs them declared where its name does not tell", function()
      local program = saved(format)
      for _, name in ipairs { "bare", "traits<Traits>", "boxed<int>" } do
        refuses("are not known: declare them", program.kernel, program, name)
      end
    end)

    it("#device checks its arguments by them", function()
      local fill, x = saved(format):kernel "fill<short,2>", cuda.pinned_array("int16", 3)
      refuses("expected an int16 array", fill, support.ONE, x:view "uint16", 1)
      refuses("from -32768 to 32767", fill, support.ONE, x, 40000)
      fill(support.ONE, x, -5)
      if support.fake then
        assert.equal(("i2"):pack(-5), support.fake.last_launch().arguments[2])
      else
        assert.equal(-5, x[3])
      end
    end)
  end)
end

describe("an explicit instance in a source", function()
  local INSTANCE =
    "template <class T> __global__ void clear(T *x) {} template __global__ void clear(int *);"

  it("is a typed kernel under its own name", function()
    local program = cuda.Program(INSTANCE, support.SM_90)
    assert.same({ "clear<int>" }, program:kernels())
    assert.same({ { type = "int *", size = 8 } }, program:kernel("clear< int >").params)
    assert.equal("clear<int>", program:kernel().name)
  end)

  it("leaves another kernel as the one that needs no name", function()
    assert.equal("other", cuda.kernel(INSTANCE .. "__global__ void other() {}", support.SM_90).name)
  end)
end)
