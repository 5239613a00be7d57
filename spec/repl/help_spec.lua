local cuda = require "cuda"
local reference = require "cuda.repl.reference"
local support = require "spec.support"
local contains, refuses = support.contains, support.refuses

describe("cuda.help", function()
  local function help(subject)
    return (support.run(("cuda.help(%s)"):format(subject)))
  end

  it("is not loaded until it is called", function()
    assert.equal("nil\n", (support.run 'print(package.loaded["cuda.repl.reference"])'))
  end)

  it("lists every function, within 80 columns", function()
    local text = help ""
    for _, entry in ipairs(reference.entries) do
      contains(text, entry.kind == "function" and entry.name or entry.section)
    end
    assert.is_nil(text:find(("[^\n]"):rep(81)))
    assert.equal(text, help "cuda")
  end)

  it("shows a function with its options", function()
    contains(help "cuda.kernel", "cuda.kernel(source [, name] [, options])", "use_fast_math")
    contains(help "cuda.Stream", "cuda.Stream([options])", "priority (integer)")
    contains(help "cuda.Program.from_file", "from_file(path [, options])")
  end)

  it("shows the keys of a table that is one choice among others, and each once", function()
    contains(help "cuda.kernel", "checked (boolean)")
    contains(help "cuda.tune", "cache_key (string)")
    contains(help '"max_active_blocks"', "shmem_size (integer)")
    assert.equal(1, select(2, help('"sum"'):gsub("keepdims %(", "")))
  end)

  it("shows a section with a line on each function", function()
    contains(help '"Reductions"', "Array:mean([axis] [, options]): The mean.\n")
  end)

  it("#fake knows a result by its fields", function()
    local text = support.run [[
      require "spec.support.profiling"
      local function work() cuda.device_array("int8", 1):fill(1) end
      local profile, fused = cuda.profile(work), cuda.fuse(work)
      fused()
      local _, results = cuda.tune({ 1 }, work)
      for _, result in ipairs { cuda.bench(work), results[1], profile, profile.records[1], cuda.explain(fused) } do
        cuda.help(result)
      end]]
    local titles = {}
    for title in ("\n" .. text):gmatch "\ncuda%.(%w+)" do
      titles[#titles + 1] = title
    end
    assert.same({ "Timing", "TuneResult", "Profile", "ProfileRecord", "FusionReport" }, titles)
  end)

  it("knows every function and method by its value", function()
    support.run [[
      for name, member in pairs(cuda) do
        if name ~= "_VERSION" then cuda.help(member) end
      end
      for _, member in pairs(cuda.gpu) do cuda.help(member) end
      for _, class in pairs(require("cuda.core").classes) do
        for _, method in pairs(class.methods) do cuda.help(method) end
      end]]
    contains(help "cuda.gpu", "gpu.index, gpu.thread")
    contains(cuda.gpu, "cuda.help(cuda.gpu)")
    contains(help "cuda.gpu.peer", "gpu.peer(array, rank)")
    contains(help 'cuda.host_array("int8", 1).close', "Closing twice")
  end)

  it("shows an object's fields and methods, even when it is closed", function()
    local text = support.run 'local a = cuda.host_array("int8", 1); a:close(); cuda.help(a)'
    contains(text, "cuda.Array", "nbytes (integer)", "slice(first [, last])", "close()")
  end)

  it("takes a name in any spelling, and shows each thing that has it", function()
    local text = help "cuda.host_array('int8', 1).slice"
    for _, name in ipairs { "Array:slice", "cuda.Array.slice", "slice", "a:slice" } do
      assert.equal(text, help(("%q"):format(name)))
    end
    contains(help '"sync"', "Device:sync", "Stream:sync", "Event:sync")
    assert.matches("^cuda%.range%(", help '"range"')
    contains(help '"shmem_size"', "dynamic shared memory")
  end)

  it("covers cuda.testing and cuda.luv without loading busted or luv", function()
    local text = support.run [[
      for _, name in ipairs { "cuda.testing", "array_near", "testing.requires", "await" } do
        cuda.help(name)
      end
      for name in pairs(package.loaded) do
        assert(not (name:find "testing" or name:find "luv" or name:find "luassert"), name)
      end]]
    contains(text, "testing.guarded", "assert.intact", "equal_nan (boolean)", "devices (integer)")
    contains(text, "luv.await(...)")
  end)

  it("knows cuda.testing and its functions by their values", function()
    contains(help 'require "cuda.testing"', "testing.isolated", "assert.fully_written")
    contains(help 'require("cuda.testing").isolated', "timeout_seconds (number)")
  end)

  it("refuses what it does not know", function()
    refuses("did you mean 'slice'", cuda.help, "slcie")
    refuses("'zeros': write cuda.device_array(", cuda.help, "zeros")
    refuses("got a table", cuda.help, { median = 1 })
    refuses("got a function", cuda.help, print)
    refuses("help: expected", cuda.help, 0 / 0)
  end)
end)
