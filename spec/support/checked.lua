-- Kernels in C++ that report failures as those written in Lua do.
local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"
local tables = require "cuda.support.tables"

local checked = {}

-- The program's kernel, with its last parameter left for the launch to fill in.
function checked.can_fail(program)
  local record = tables.merge(core.kernel_record(program:kernel()), { can_fail = true })
  record.parameters = { table.unpack(record.parameters, 1, #record.parameters - 1) }
  return core.kernel(program, record)
end

function checked.kernel(source)
  return checked.can_fail(cuda.Program("#include <lua_cuda/internal/report.h>\n" .. source))
end

-- The fake driver knows this kernel by name, and does the same.
local store_checked = support.once(function()
  return checked.kernel [[
    extern "C" __global__ void store_checked(int *target, const int *source, lua_cuda_reporter reporter) {
      if (*source < 0) lua_cuda_report_failure(reporter, "store.lua:7: \1 is negative", *source, 0);
      else if (!lua_cuda_has_failed(reporter)) *target = *source;
    }]]
end)

-- Copies one element, and fails if that is negative. Without a stream, it uses the current one.
function checked.store(stream, target, source, config)
  if stream then
    cuda.launch(stream, config or support.ONE, store_checked(), target, source)
  else
    store_checked()(config or support.ONE, target, source)
  end
end

checked.FAILED = "store.lua:7: -1 is negative (thread 1 of block 1)"
checked.POISONED = "the array's contents come from a failed kernel: " .. checked.FAILED

function checked.int(value, kind)
  return support.ints(kind or "device", { value or 0 })
end

-- Gives a one-element array the value, after a while.
function checked.write_slowly(target, value, stream, milliseconds)
  support.slow_copy(target, checked.int(value), stream, milliseconds)
end

function checked.sync_raises(subject, parts)
  local message = support.refuses(parts or checked.FAILED, subject.sync, subject)
  assert(cuda.error_kind(message) == "kernel", message)
  return message
end

function checked.is_poisoned(array)
  local message = support.refuses(checked.POISONED, array.get, array, 1)
  assert(cuda.error_kind(message) == "kernel", message)
end

return checked
