-- What a workload is given: data that changes from round to round, and ways to check what it reads back.
local comparison = require "cuda.testing.comparison"
local cuda = require "cuda"
local support = require "spec.support"

local Case = {}
Case.__index = Case

local TOLERANCE = { rtol = 1e-4, atol = 1e-6 }

-- Whole numbers from 1 to 9, so that a sum is the same in any order. The default shape is 4 by `width`.
function Case:numbers(kind, dtype, ...)
  local shape = ... and { ... } or { 4, self.width }
  local values = cuda.host_array(dtype, { shape = shape })
  for i = 1, #values do
    values[i] = 1 + (i * i + self.round * i + self.round) % 251 % 9
  end
  return cuda[kind .. "_array"](values)
end

function Case:expect(expected, actual)
  self.checked = self.checked + 1
  local fault
  if getmetatable(actual) == "cuda.Array" then
    fault = comparison.array_equal(expected, cuda.host_array(actual))
  elseif expected ~= actual then
    fault = ("Expected %s, got %s."):format(expected, actual)
  end
  if fault and not self.is_disturbed then
    error("wrong answer: " .. fault, 2)
  end
end

-- A number or a boolean becomes an array.
local function on_host(value)
  if getmetatable(value) == "cuda.Array" then
    return cuda.host_array(value)
  end
  return cuda.host_array(type(value) == "boolean" and "bool" or "float64", { value })
end

-- `compute(kind)` gives a list of results, which must be the same on the host and the device. The
-- fake driver runs no kernels, so there the device's are only read.
function Case:agree(compute)
  local expected = not self.skips_host and compute "host"
  for i, result in ipairs(compute "device") do
    local actual = on_host(result)
    if expected and not support.fake then
      self.checked = self.checked + 1
      local fault = comparison.array_near(on_host(expected[i]), actual, TOLERANCE)
      if fault then
        error(("wrong answer in result %d: %s"):format(i, fault), 2)
      end
    end
  end
end

local answers = {}

local function ask(name)
  if name == "luv" or name == "cqueues" or name == "cjson" then
    return (pcall(require, name))
  elseif name == "clusters" then
    return cuda.Device().compute_capability >= { 9, 0 }
  end
  return support.fake and name ~= "png" or cuda.has(name)
end

-- Whether this machine has a feature of `cuda.has`, an optional module or clusters.
-- `lacks` keeps those that it has not.
function Case:has(name)
  if answers[name] == nil then
    answers[name] = ask(name)
  end
  self.lacks[name] = not answers[name] or nil
  return answers[name]
end

-- `folder` is for files. With `is_disturbed`, `expect` lets any value pass.
-- With `skips_host`, `agree` uses only the device.
local function new(case)
  case.round, case.width, case.checked, case.lacks = 1, case.width or 6, 0, {}
  return setmetatable(case, Case)
end

local offered

-- Shares an array of 1, 2 and 3, and an event, for as long as this process lasts. Give the tokens to the
-- process that runs the workloads, as the variables SHARED_ARRAY and SHARED_EVENT.
local function offer()
  offered = { support.ints("device", { 1, 2, 3 }), cuda.Event { shared = true } }
  return offered[1]:share(), offered[2]:share()
end

return { new = new, offer = offer }
