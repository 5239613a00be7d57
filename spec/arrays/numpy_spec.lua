-- Random chains of views, assignments and casts, which spec/support/numpy_views.py writes together
-- with NumPy's results. SPEC_SEEDS runs more of them.
local cuda = require "cuda"
local support = require "spec.support"

local PROGRAMS = 250
local KINDS = { "host", "pinned", "device", "managed" }

local function pick(list)
  return list[math.random(#list)]
end

local hex = support.hex

-- What a program's statements can call. `place` gives the constructor for each new array.
local function vocabulary(place)
  local words = { math = math, same = assert.same }
  function words.new(dtype, shape, bytes)
    return place()(dtype, { shape = shape }):copy_from(bytes)
  end
  function words.copy(...)
    return place()(...)
  end
  function words.holds(array, bytes)
    if array:to_bytes() ~= bytes then
      error(("expected %s, got %s"):format(hex(bytes), hex(array:to_bytes())))
    end
  end
  -- A stride that means nothing is false.
  function words.is_laid_out(array, expected)
    local strides = array.strides
    for axis, stride in ipairs(expected[3]) do
      strides[axis] = stride and strides[axis]
    end
    assert.same(
      expected,
      { array.dtype, array.shape, strides, array.is_contiguous, array.is_read_only }
    )
  end
  function words.refuses(cause, action)
    local ok, message = pcall(action)
    support.contains(ok and "no error" or message, cause)
  end
  return words
end

local function run_program(program, place, call)
  local names = vocabulary(place)
  for statement, stop in program:gmatch "([^\n]+)()" do
    local ok, problem = pcall(call, (assert(load(statement, "=step", "t", names))))
    if not ok then
      error(("%s\nat the end of:\n%s"):format(problem, program:sub(1, stop)))
    end
  end
end

local function call_directly(step)
  step()
end

local function agrees(first_seed, place, call)
  for seed = first_seed, 100 * (tonumber(os.getenv "SPEC_SEEDS") or 1), 100 do
    math.randomseed(seed)
    local count = 0
    for program in support.numpy("numpy_views.py", seed, PROGRAMS):gmatch "(.-)\n\n" do
      cuda.scope(run_program, program, place, call or call_directly)
      count = count + 1
    end
    assert.equal(PROGRAMS, count)
  end
end

local function anywhere()
  return cuda[pick(KINDS) .. "_array"]
end

describe("random views, assignments and casts agree with NumPy", function()
  for seed, kind in ipairs(KINDS) do
    it((kind == "host" and "" or "#device ") .. "on " .. kind .. " arrays", function()
      agrees(seed, function()
        return cuda[kind .. "_array"]
      end)
    end)
  end

  it("#device on arrays of all kinds, with each step on any stream", function()
    local streams = { cuda.Stream(), cuda.Stream(), cuda.Device().default_stream }
    agrees(5, anywhere, function(step)
      pick(streams):run(step)
    end)
  end)

  it("#fake on two devices", function()
    local streams = { cuda.Stream(), cuda.Device(1).default_stream }
    agrees(6, anywhere, function(step)
      pick(streams):run(step)
    end)
  end)
end)
