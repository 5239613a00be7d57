local cuda = require "cuda"
local softmax = require "cuda.samples.cluster_softmax"
local support = require "spec.support"

local program = support.once(softmax.compile)

local function reference(values, first, columns)
  local peak, sum, row = -math.huge, 0, {}
  for i = first, first + columns - 1 do
    peak = math.max(peak, values[i])
  end
  for i = 1, columns do
    row[i] = math.exp(values[first + i - 1] - peak)
    sum = sum + row[i]
  end
  for i = 1, columns do
    row[i] = row[i] / sum
  end
  return row
end

describe("#gpu the cluster softmax", function()
  it(
    "matches float64 for every candidate, on ragged and unaligned rows with extreme values",
    function()
      math.randomseed(5)
      for _, case in ipairs {
        { 1, 0, 0 },
        { 3, 1, 2 },
        { 1024, 0, 0 },
        { 4096, 1, 1 },
        { 5001, 0, 0 },
        { 20001, 3, 0 },
      } do
        local columns, values, expected = case[1], {}, {}
        for i = 1, 3 * columns do
          local row = (i - 1) // columns
          local is_masked = row == 2 and i % columns ~= 0
            or math.random(20) == 1 and i % columns > 1
          values[i] = is_masked and -math.huge
            or (math.random() - 0.5) * 16 + (row == 1 and 3e38 or 1000)
        end
        local input =
          cuda.device_array("float32", 3 * columns + case[2]):slice(case[2] + 1):copy_from(values)
        values = input:to_table()
        for row = 0, 2 do
          table.move(
            reference(values, row * columns + 1, columns),
            1,
            columns,
            row * columns + 1,
            expected
          )
        end
        for _, candidate in ipairs(softmax.candidates(program(), 3, columns)) do
          local padded = cuda.device_array("float32", case[3] + 3 * columns + 1):fill(-1)
          local output, wrong = padded:slice(case[3] + 1, -2), 0
          candidate.kernel(candidate.config, input, output, columns)
          for i, value in ipairs(output:to_table()) do
            wrong = wrong + (math.abs(value - expected[i]) <= 1e-5 * expected[i] and 0 or 1)
          end
          local label = ("%d columns, %s"):format(columns, candidate.kernel.name)
          assert.same(
            { 0, -1, -1 },
            { wrong, padded[#padded], case[3] > 0 and padded[case[3]] or -1 },
            label
          )
        end
      end
    end
  )

  it("takes rows longer than any cluster holds", function()
    assert.is_true(softmax.prepare(program(), 3, 3000001).error < 1e-5)
  end)
end)
