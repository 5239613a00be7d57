local cuda = require "cuda"
local support = require "spec.support"
local refuses, ONE, fake = support.refuses, support.ONE, support.fake

describe("#device a struct argument", function()
  local kernel = support.once(function()
    return cuda.kernel [[
      struct Job { char tag; double scale; int *target; short count; };
      __global__ void run(Job job) { for (int i = 0; i < job.count; i++) job.target[i] = job.tag * job.scale; }]]
  end)

  it("is laid out as C would, and its arrays are tracked and kept", function()
    local target = cuda.pinned_array("int32", 2)
    local job, view, stream =
      cuda.struct("b d P h", 3, 1.5, target, 2), target:slice(1), cuda.Stream()
    target:close()
    cuda.launch(stream, ONE, kernel(), job)
    local values = view:to_table()
    if fake then
      assert.equal(
        ("<b xxxxxxx d i8 h xxxxxx"):pack(3, 1.5, view.address, 2),
        fake.last_launch().arguments[1]
      )
      assert.equal(0, fake.queued(stream.handle))
    else
      assert.same({ 4, 4 }, values)
    end
  end)

  it("can be a string of exactly its size", function()
    kernel()(ONE, ("\0"):rep(32))
    refuses("(Job): expected 32 bytes, got 26", kernel(), ONE, ("\0"):rep(26))
    refuses("expected 32 bytes, got 8", kernel(), ONE, cuda.struct("d", 1))
    refuses("cuda.struct(...) or a string of 32 bytes", kernel(), ONE, 1)
    refuses("host array", kernel(), ONE, cuda.struct("bdPh", 0, 0, cuda.host_array("int32", 1), 0))
  end)
end)

describe("cuda.struct", function()
  it("pads between members and at the end", function()
    for format, size in pairs {
      ["b i"] = 8,
      ["i b"] = 8,
      ["b h b"] = 6,
      ["f f Xi16"] = 16,
      ["b x b"] = 3,
      ["<I8 B"] = 16,
    } do
      local _, members = format:gsub("X%w+", ""):gsub("[bBhiIf]", "")
      assert.equal(size, cuda.struct(format, table.unpack({ 1, 1, 1 }, 1, members)).size, format)
    end
    assert.equal(16, cuda.struct("c3 B P", "ab", true, cuda.null).size)
  end)

  it("refuses a member that does not fit its code", function()
    refuses("member 2 (B): 256 does not fit", cuda.struct, "iB", 1, 256)
    refuses("member 1 (i): 1.5 does not fit", cuda.struct, "i", 1.5)
    refuses('expected a number, got "1"', cuda.struct, "i", "1")
    refuses("member 2 (f): expected a number, got nil", cuda.struct, "ff", 1)
    refuses("1 members, and there are 2 values", cuda.struct, "f", 1, 2)
    refuses("expected an array", cuda.struct, "P", 4096)
    refuses("'s4' is no member's code", cuda.struct, "s4", "")
    refuses("at most 32764", cuda.struct, "c32764 i", "", 1)
  end)
end)

describe("#device a cuda.struct", function()
  local program = support.once(function()
    return cuda.Program [[
      struct Ray { float t; float2 d; float *out; };
      struct Spare { float t; float2 d; int unused; const float *in; };
      __global__ void ray(Ray) {}
      __global__ void spare(Spare) {}]]
  end)

  it("is refused when a value in padding leaves a member without one", function()
    local ray, null = program():kernel "ray", cuda.null
    local shifted = cuda.struct("fffP", 1, 2, 3, null)
    for _ = 1, 2 do
      refuses({ "value 2", "padding, at byte 4", "d (float2) starts at byte 8" }, ray, ONE, shifted)
    end
    refuses("falls in padding", ray, ONE, cuda.struct("fffP", 1, 0, 3, null))
  end)

  it("may fill padding, and leave a member zero", function()
    local ray, spare, null = program():kernel "ray", program():kernel "spare", cuda.null
    assert.has_no_error(function()
      ray(ONE, cuda.struct("f xxxx ff P", 1, 2, 3, null))
      ray(ONE, cuda.struct("f Xd ff P", 1, 2, 3, null))
      ray(ONE, cuda.struct("f f ff P", 1, -1, 2, 3, null))
      ray(ONE, cuda.struct("fffP", 1, 0, 0, null))
      spare(ONE, cuda.struct("f i ff x P", 1, 0, 2, 3, null))
    end)
  end)

  it("holds a read-only array only for a pointer to const, and no strided view", function()
    local x = cuda.device_array("float32", 4)
    local read_only = x:broadcast_to { 1, 4 }
    program():kernel "spare"(ONE, cuda.struct("f Xd ffi P", 0, 0, 0, 0, read_only))
    refuses(
      { "value 4", "read-only", "out (float *)" },
      program():kernel "ray",
      ONE,
      cuda.struct("f Xd ff P", 0, 0, 0, read_only)
    )
    refuses("not contiguous", cuda.struct, "P", x[{ { 1, -1, 2 } }])
  end)
end)
