local cuda = require "cuda"
local softmax = require "cuda.samples.cluster_softmax"
local support = require "spec.support"
require "cuda.testing"

local ROWS = { axis = -1, keepdims = true }

local program = support.once(softmax.compile)

-- On the host: a plain row, one near the largest float, and one that is all -inf but its last value.
local function extreme_rows(columns)
  local random = cuda.Random(5, { kind = "host" })
  local centres = cuda.host_array("float32", { { 1000 }, { 3e38 }, { 1000 } })
  local values = (random:uniform("float32", 3, columns) - 0.5) * 16 + centres
  local is_masked = random:integers(1, 20, 3, columns):eq(1)
  is_masked[{ 3 }] = true
  is_masked[{ {}, -1 }] = false
  return cuda.where(is_masked, -math.huge, values)
end

local function in_float64(values)
  local e = (values:astype "float64" - values:max(ROWS)):exp()
  return e / e:sum(ROWS)
end

describe("#gpu the cluster softmax", function()
  -- The offsets, in elements, move the input and the output off their alignment.
  for _, case in ipairs {
    { columns = 1, input_offset = 0, output_offset = 0 },
    { columns = 3, input_offset = 1, output_offset = 2 },
    { columns = 1024, input_offset = 0, output_offset = 0 },
    { columns = 4096, input_offset = 1, output_offset = 1 },
    { columns = 5001, input_offset = 0, output_offset = 0 },
    { columns = 20001, input_offset = 3, output_offset = 0 },
  } do
    local columns, offset = case.columns, case.output_offset
    it(("matches float64 in every candidate, on %d extreme columns"):format(columns), function()
      local values = extreme_rows(columns):reshape(-1)
      local input = cuda.device_array("float32", case.input_offset + #values)
      input = input:slice(case.input_offset + 1):copy_from(values)
      local expected = cuda.host_array("float64", offset + #values + 1):fill(-1)
      expected[{ { offset + 1, -2 } }] = in_float64(values:reshape(3, columns)):reshape(-1)
      for _, candidate in ipairs(softmax.candidates(program(), 3, columns)) do
        local padded = cuda.device_array("float32", #expected):fill(-1)
        candidate.kernel(candidate.config, input, padded:slice(offset + 1, -2), columns)
        assert.array_near(expected, padded, { rtol = 1e-5, atol = 0 }, candidate.kernel.name)
      end
    end)
  end

  it("takes rows longer than any cluster holds", function()
    assert.is_true(softmax.prepare(program(), 3, 3000001).error < 1e-5)
  end)
end)
