local core = require "cuda.core"
local cuda = require "cuda"
local familiar = require "cuda.support.familiar_names"
local support = require "spec.support"
local refuses = support.refuses

local array = cuda.host_array("int8", 1)

local function member(object, name)
  return object[name]
end

local function configure(key)
  return cuda.LaunchConfig { grid = 1, block = 1, [key] = 1 }
end

describe("a suggestion", function()
  it("is made for a slip, or for most of a name", function()
    for word, name in pairs {
      slcie = "slice",
      Shape = "shape",
      tobytes = "to_bytes",
      contigous = "contiguous",
      broadcast = "broadcast_to",
      dlpack = "to_dlpack",
    } do
      refuses(("did you mean '%s'"):format(name), member, array, word)
    end
  end)

  it("is found among any number of names", function()
    local names = { slice = true }
    for i = 1, 20000 do
      names["name" .. i] = true
    end
    assert.equal(" (did you mean 'slice'?)", core.suggest("slcie", names))
  end)

  it("is not made for another word, or another number", function()
    for word, name in pairs {
      size = "slice",
      det = "get",
      float = "float16",
      float128 = "float16",
      complex32 = "complex64",
      stream = "programmatic_stream_serialization",
      [""] = "get",
      [("x"):rep(1000)] = "x",
    } do
      assert.equal((" (valid: %s)"):format(name), core.suggest(word, { [name] = true }))
    end
    refuses({ "'diagonal' (valid: ", "Stream" }, member, cuda, "diagonal")
  end)
end)

describe("a function that makes a device array by default", function()
  it("says how to do without a GPU", function()
    local output = support.run(
      [[print(select(2, pcall(cuda.range, 1, 3)))
        local random = cuda.Random(1)
        print(select(2, pcall(random.uniform, random, "float32", 1)))]],
      { LUA_CUDA_DRIVER = "/nonexistent" }
    )
    assert.equal(2, select(2, output:gsub('/nonexistent[^\n]*{ kind = "host" } needs no GPU', "")))
  end)
end)

describe("a name from another library", function()
  it("is answered with what to write here", function()
    refuses("'size': a.shape has the dimensions", member, array, "size")
    refuses("'testing': it is a module of its own", member, cuda, "testing")
    refuses("'zeros': write cuda.device_array(", member, cuda, "zeros")
    refuses([['float': write "float32"]], cuda.host_array, "float", 1)
    refuses("'stream': the stream goes first, as in cuda.launch(", configure, "stream")
  end)

  it("is answered with a method, where it is a function there", function()
    refuses("'exp': it is a method of arrays, as in a:exp(...)", member, cuda, "exp")
    refuses("'amax': write a:max(axis)", member, cuda, "amax")
  end)

  it("#device is answered for a device, a stream and an event", function()
    for _, object in ipairs { cuda.Device(), cuda.Stream(), cuda.Event() } do
      refuses(":sync()", member, object, "synchronize")
    end
  end)

  local function exists(topic, name)
    local class = core.classes[topic]
    if class then
      return (class.methods[name] or class.fields[name]) ~= nil
    elseif topic == "launch configuration key" then
      return exists("LaunchConfig", name)
    end
    return rawget(({ cuda = cuda, ["cuda.gpu"] = cuda.gpu, dtype = core.dtypes })[topic], name)
      ~= nil
  end

  it("does not exist here, and its answer names only what does", function()
    local topics = { a = "Array", k = "LuaKernel", cuda = "cuda", gpu = "cuda.gpu" }
    for topic in pairs(core.classes) do
      topics[topic:lower()] = topic
    end
    for topic, entries in pairs(familiar.ANSWERS) do
      for _, entry in ipairs(entries) do
        local answer = entry[2]:gsub('"cuda.testing"', "")
        for name in entry[1]:gmatch "%S+" do
          assert.is_false(exists(topic, name), name)
          assert.equal(": " .. entry[2], familiar.advise(topic, name))
        end
        for owner, name in answer:gmatch "(%a+)[.:]([%a_]+)" do
          assert.is_true(exists(topics[owner], name), answer)
        end
        for name in answer:gmatch "%):([%a_]+)" do
          assert.is_true(
            exists("Array", name)
              or exists("Device", name)
              or exists("Program", name)
              or exists("Random", name),
            answer
          )
        end
        for quote, name in answer:gmatch "(['\"])([%w_]+)%1" do
          assert.is_true(exists(quote == '"' and "dtype" or topic, name), answer)
        end
      end
    end
  end)
end)
