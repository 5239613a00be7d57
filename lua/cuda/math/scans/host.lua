--- Scans host arrays, in the interpreter.
local host = require "cuda.math.host"
local scope = require "cuda.arrays.scope"

--- Each total is stored and read back, which rounds it as the GPU would.
---@param scan cuda.math.Scan
---@param totals cuda.Array flat, and holding the elements at first
---@param imaginary cuda.Array? for complex numbers, whose real parts are then in `totals`
local function accumulate(scan, totals, imaginary)
  local combine, step, block = scan.typed.compute, scan.inner, scan.length * scan.inner
  for start = 0, #totals - 1, block do
    for at = start + step + 1, start + block do
      if imaginary then
        totals[at], imaginary[at] =
          combine(totals[at - step], imaginary[at - step], totals[at], imaginary[at])
      else
        totals[at] = combine(totals[at - step], totals[at])
      end
    end
  end
end

---@param scan cuda.math.Scan
---@param source cuda.Array
---@param result cuda.Array
local function run(scan, source, result)
  local typed, elements = scan.typed, source:astype(scan.dtype):reshape(#source)
  local totals = host.room(typed, scan.total, #source)
  totals[{}] = elements:astype(totals.dtype)
  host.run(typed.label, accumulate, scan, table.unpack(host.parts({ totals }, typed.gives)))
  result[{}] = totals:astype(scan.dtype):reshape(result.shape)
end

---@param _ cuda.math.Call
---@param scan cuda.math.Scan
---@return cuda.math.ScanRunner
return function(_, scan)
  return function(source, result)
    scope.run(run, scan, source, result)
  end
end
