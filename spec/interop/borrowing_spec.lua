-- Which device and context borrowed things belong to, and how far borrowed memory reaches.
local cuda = require "cuda"
local support = require "spec.support"
local refuses = support.refuses
local host = assert(package.loadlib(support.build .. "/host.so", "luaopen_host"))()

-- Contexts last as long as the process, so each of these needs a new one.
local function run_as_host(source)
  local prelude = 'local host = package.loadlib(support.build .. "/host.so", "luaopen_host")(); '
  return (support.run(prelude .. source))
end

describe("#device borrowing", function()
  it("works on a thread that has no context", function()
    local output = run_as_host [[
      host.use_primary_context()
      local handle, memory, mapped = host.new_stream(), host.allocate(16), host.map "x"
      local pinned = cuda.pinned_array("int32", 4)
      for _, pointer in ipairs { memory, mapped, pinned.ptr } do
        host.use_no_context()
        local array <close> = cuda.wrap(pointer, "int32", 4)
        host.use_no_context()
        local stream <close> = cuda.Stream.from_handle(handle)
        io.write(array.kind, array:fill(7, stream)[4], " ")
      end]]
    assert.equal("device7 device7 pinned7 ", output)
  end)

  it("creates no context for memory that it refuses, or for none", function()
    local output = run_as_host [[
      local pageable = cuda.host_array("int32", 1)
      local _, message = pcall(cuda.wrap, pageable.ptr, "int32", 1)
      assert(message:find "not device, pinned or managed memory", message)
      print(#cuda.wrap(cuda.null, "int32", 0), host.has_primary_context(0))]]
    assert.equal("0\tfalse\n", output)
  end)

  it("refuses the default streams of a context that is not primary", function()
    local output = run_as_host [[
      local context = host.use_own_context()
      for _, handle in ipairs { cuda.null, host.LEGACY_STREAM, host.PER_THREAD_STREAM } do
        local _, message = pcall(host.pushstream, handle)
        assert(tostring(message):find "no device's primary context", tostring(message))
      end
      print(host.current_context() == context, host.has_primary_context(0))]]
    assert.equal("true\tfalse\n", output)
  end)
end)

describe("#fake borrowing, with two devices,", function()
  it("gives a default stream the thread's context, or else Lua's device", function()
    local output = run_as_host [[
      for _, handle in ipairs { cuda.null, host.LEGACY_STREAM, host.PER_THREAD_STREAM } do
        for ordinal = 0, 1 do
          cuda.Device(1 - ordinal):set_current()
          host.use_primary_context(ordinal)
          io.write(host.pushstream(handle).device.ordinal)
          host.use_no_context()
          io.write(cuda.Stream.from_handle(handle).device.ordinal, " ")
        end
      end]]
    assert.equal(("01 10 "):rep(3), output)
  end)

  it("creates no context on the device that owns nothing", function()
    local output = run_as_host [[
      host.use_primary_context(1)
      local handle, memory = host.new_stream(), host.allocate(16)
      local default = host.pushstream(cuda.null)
      host.use_no_context()
      local stream, array = host.pushstream(handle), cuda.wrap(memory, "int32", 4)
      local shared = cuda.from_dlpack(array:fill(7, stream):to_dlpack())
      print(shared:fill(8, default)[4], shared.device.ordinal, host.has_primary_context(0))]]
    assert.equal("8\t1\tfalse\n", output)
  end)
end)

describe("#device virtually mapped memory", function()
  local LAYOUT = "xx.x."

  local function with_mappings(check)
    return function()
      host.use_primary_context()
      local start, granule = host.map(LAYOUT)
      check(function(from, bytes)
        return cuda.wrap(host.offset(start, from), "int8", bytes)
      end, granule)
      support.settle()
      host.unmap(start, LAYOUT)
    end
  end

  it(
    "can be borrowed across mappings that touch",
    with_mappings(function(wrap, granule)
      local array <close> = wrap(8, 2 * granule - 8)
      array:fill(7, cuda.Stream())
      assert.same({ "device", 7, 7 }, { array.kind, array[1], array[#array] })
      local last <close> = wrap(3 * granule, granule)
      assert.equal(9, last:fill(9)[granule])
    end)
  )

  it(
    "is refused where it is only reserved",
    with_mappings(function(wrap, granule)
      local function ends_after(bytes)
        return "the mapped memory ends after " .. bytes
      end
      refuses(ends_after(2 * granule - 8), wrap, 8, 2 * granule - 7)
      refuses(ends_after(2 * granule), wrap, 0, 4 * granule)
      refuses(ends_after(granule), wrap, 3 * granule, granule + 1)
      refuses("not device, pinned or managed memory", wrap, 2 * granule, 1)
    end)
  )
end)

describe("#gpu stream-ordered memory", function()
  it("can be borrowed", function()
    host.use_primary_context()
    local handle = host.new_stream()
    local memory = host.allocate_on_stream(1024, handle)
    do
      local stream <close> = host.pushstream(handle)
      local array <close> = cuda.wrap(memory, "int32", 256)
      assert.same({ "device", 7 }, { array.kind, array:fill(7, stream)[256] })
    end
    support.settle()
    host.free(memory)
    host.destroy_stream(handle)
  end)
end)

describe("#fake a driver function that the fake lacks", function()
  it("answers that it is not supported", function()
    host.use_primary_context()
    local ok, message = pcall(host.allocate_on_stream, 1024, cuda.null)
    assert.is_false(ok)
    support.contains(message, "failed with 801")
  end)
end)
