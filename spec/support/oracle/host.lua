-- Runs translated kernels on the processor, many to one build, under the sanitizer for undefined
-- behaviour. Each integer is also checked against the range that the translator found for it.
local cuda = require "cuda"
local expressions = require "cuda.translator.expressions"
local files = require "cuda.support.files"
local ir = require "cuda.translator.ir"
local support = require "spec.support"
local translate = require "spec.support.oracle.translate"

local host = {}

local function literal(integer)
  return expressions.name(ir.constant(integer))
end

local function audits(operand, range)
  local name, calls = expressions.name(operand), {}
  if range.low > math.mininteger or range.high < math.maxinteger then
    calls[1] = ("host::audit(%s, %s, %s), "):format(name, literal(range.low), literal(range.high))
  end
  for extent, offset in pairs(range.under or {}) do
    calls[#calls + 1] = ("host::audit(%s, lua::smallest, %s + %d), "):format(
      name,
      extent.text,
      offset
    )
  end
  return table.concat(calls)
end

local write = expressions.write

local function write_audited(node)
  local text = write(node)
  if node.type == "integer" and node.range and node.op ~= "loop_next" then -- the last may be past it
    text = ("host::audit(%s, %s, %s)"):format(
      text,
      literal(node.range.low),
      literal(node.range.high)
    )
  end
  for i, operand in ipairs(node) do
    if operand.type == "integer" and operand.op ~= "constant" and node.operand_ranges then
      text = audits(operand, node.operand_ranges[i]) .. text
    end
  end
  return "(" .. text .. ")"
end

local function audited_source(job, symbol)
  expressions.write = write_audited
  local ok, translation =
    pcall(translate, job.main, job.launches[1], { symbol = symbol, is_large = job.is_large })
  expressions.write = write
  return ok and translation.source or error(("%s\n%s"):format(translation, job.text or ""), 0)
end

-- Where each element lies, in the view's order, from 1 at the lowest address.
local function positions_of(array)
  local positions, shape, strides = { 1 }, array.shape, array.strides
  for axis, stride in ipairs(strides) do
    positions[1] = positions[1] - math.min(stride, 0) * math.max(shape[axis] - 1, 0)
  end
  for axis, stride in ipairs(strides) do
    local longer = {}
    for _, position in ipairs(positions) do
      for i = 0, shape[axis] - 1 do
        longer[#longer + 1] = position + i * stride
      end
    end
    positions = longer
  end
  return positions
end

local function memory_for(array, positions)
  return cuda.host_array(array.dtype, math.max(0, table.unpack(positions)))
end

local function pack_array(array)
  local positions = positions_of(array)
  local memory = memory_for(array, positions)
  for i, position in ipairs(positions) do
    memory[position] = array[i]
  end
  local counts = { (positions[1] or 1) - 1, #array, table.unpack(array.shape) }
  if not array.is_contiguous then
    table.move(array.strides, 1, #array.strides, #counts + 1, counts)
  end
  return ("s8" .. ("i8"):rep(#counts)):pack(memory:to_bytes(), table.unpack(counts))
end

local function pack(value)
  if type(value) == "boolean" then
    return value and "\1" or "\0"
  elseif type(value) == "number" then
    return (math.type(value) == "integer" and "i8" or "d"):pack(value)
  end
  return pack_array(value)
end

-- Copies a launch's results into its arrays, and gives its failure.
local function unpack_launch(arguments, file)
  local text, first, second = ("c512c8c8"):unpack(file:read(528))
  for _, array in ipairs(arguments) do
    if type(array) == "userdata" then
      local positions = positions_of(array)
      local memory = memory_for(array, positions)
      memory:copy_from(file:read(memory.nbytes) or "")
      for i, position in ipairs(positions) do
        array[i] = memory[position]
      end
    end
  end
  local values = { first, second }
  text = ("z"):unpack(text):gsub("[\1\2]", function(mark)
    return tostring(((mark == "\1" and "i8" or "d"):unpack(table.remove(values, 1))))
  end)
  return text ~= "" and text
end

local MAIN = [[
int main() {
  host::input = fopen("input", "rb");
  host::output = fopen("output", "wb");
  %s
}
]]

local function build(folder)
  -- stylua: ignore
  support.succeeds({
    "c++", "-std=c++17", "-w", "-ffp-contract=off", "-fno-builtin", "-fno-exceptions",
    "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize=null,alignment,pointer-overflow",
    "-fno-sanitize-recover=all", "-I.", "-I" .. support.root .. "/src/include", "kernels.cpp",
  }, nil, folder.path)
end

-- A job has a function `main`, and `launches`: lists of arguments, all of the first one's types.
-- With `is_large`, it is translated as if no argument were small. Each launch's arrays are updated
-- and its `failure` is set, to a message or false. Returns what the kernels printed.
function host.run(jobs)
  local folder <close> = support.folder()
  local sources, calls, input = {}, {}, {}
  for i, job in ipairs(jobs) do
    sources[i], calls[i] = audited_source(job, "kernel" .. i), ("host::run(kernel%d);"):format(i)
    input[#input + 1] = pack(#job.launches)
    for _, arguments in ipairs(job.launches) do
      for _, argument in ipairs(arguments) do
        input[#input + 1] = pack(argument)
      end
    end
  end
  folder:write(
    "lua_cuda/internal/thread.cuh",
    files.read(support.root .. "/spec/support/oracle/thread.cuh")
  )
  folder:write("kernels.cpp", table.concat(sources) .. MAIN:format(table.concat(calls)))
  folder:write("input", table.concat(input))
  build(folder)
  local printed = support.succeeds({ "timeout", "60", "./a.out" }, nil, folder.path)
  local file <close> = assert(io.open(folder.path .. "/output", "rb"))
  for _, job in ipairs(jobs) do
    for _, arguments in ipairs(job.launches) do
      arguments.failure = unpack_launch(arguments, file)
    end
  end
  return printed
end

return host
