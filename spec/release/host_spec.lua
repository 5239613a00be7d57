-- C code that was built on the last release's lua_cuda.h, with today's module.
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"

local host =
  assert(package.loadlib(support.build .. "/released_host.so", "luaopen_released_host"))()

describe("a host of the last release", function()
  it("reads a host array, and is never given a strided view", function()
    local array = cuda.host_array("int32", { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.equal(4, host.first(array:slice(2)))
    support.refuses("contiguous", host.first, array:transpose())
  end)

  it("#device passes arrays and streams both ways", function()
    local array, stream = support.ints("pinned", { { 1, 2, 3 }, { 4, 5, 6 } }), cuda.Stream()
    local before = host.release_count()
    local same_array, same_stream, description = host.borrow(array, stream)
    assert.equal("pinned int32 on 0: 6 elements in rows of 3, 24 bytes", description)
    assert.equal(stream.handle, same_stream.handle)
    assert.same(array:to_table(), same_array:to_table())
    same_array:close()
    same_stream:close()
    support.settle()
    assert.equal(before + 1, host.release_count())
  end)

  it("#gpu has a script run a cluster kernel on its buffer and stream", function()
    local program = support.build .. "/released_frames"
    if not files.read(program) then
      support.skip "needs a toolkit with libcudart and its headers"
    end
    local words = { program, "spec/release/vendor/frames.lua" }
    local output = support.succeeds(words, support.environment())
    assert.equal("frame 1: 101\nframe 2: 103\nframe 3: 206\n", output)
  end)
end)
