--- Collectives that are queued together, with the copies of the arrays that NCCL cannot take.
---
--- NCCL hears of none of them until all are known. So the body of a group may yield, fail, or use
--- the GPU in any way, and the runtime sees one plain operation.
local core = require "cuda.core"
local errors = require "cuda.support.errors"
local scope = require "cuda.arrays.scope"

--- One call, as core.run_collectives takes it: a communicator, a name, a source, a target, an operator, a
--- peer and a stream.
---@class cuda.collectives.Call
---@field [integer] any
---@field source_is cuda.core.Treatment
---@field target_is cuda.core.Treatment
---@field result cuda.Array? where the target's copy goes in the end

---@class cuda.collectives.Batch
---@field calls cuda.collectives.Call[]
---@field arrays cuda.Array[] which it closes
---@field capture integer
local Batch = {}
Batch.__index = Batch

local WORLD, NAME, SOURCE, TARGET, PEER, STREAM = 1, 2, 3, 4, 6, 7

--- NCCL moves these, but cannot reduce them.
local WIDER = { int16 = "int32", uint16 = "uint32" }
local REDUCES = { all_reduce = true, reduce = true, reduce_scatter = true }

---@return cuda.collectives.Batch
function Batch.new()
  return setmetatable({ calls = {}, arrays = {}, capture = core.capture_number() }, Batch)
end

--- The current stream, unless that is on another device than the communicator.
---@param world cuda.Communicator
---@return cuda.Stream
function Batch.stream_for(world)
  local stream, device = core.current_stream(), world.device
  if stream.device == device or core.capture_number() ~= 0 then
    return stream
  end
  return device.default_stream
end

function Batch:__close()
  for _, array in ipairs(self.arrays) do
    array:close()
  end
end

---@param array cuda.Array
---@return cuda.Array
function Batch:own(array)
  self.arrays[#self.arrays + 1] = scope.keep(array)
  return array
end

---@param name string
function Batch:check_capture(name)
  if self.capture ~= core.capture_number() then
    errors.raise(
      "%s: a group and its calls must be all inside a graph capture, or all outside",
      name
    )
  end
end

--- It takes views of its own, so the caller may close the arrays at once, as after any operation.
---@param world cuda.Communicator
---@param name string
---@param source cuda.Array
---@param target cuda.Array
---@param op string?
---@param peer integer?
function Batch:add(world, name, source, target, op, peer)
  local source_is, target_is = core.check_collective(world, name, source, target, op, peer)
  self:check_capture(name)
  local own_source = self:own(source:reshape(source.shape))
  local own_target = source == target and own_source or self:own(target:reshape(target.shape))
  local call = { world, name, own_source, own_target, op, peer, Batch.stream_for(world) }
  call.source_is, call.target_is = source_is, target_is
  self.calls[#self.calls + 1] = call
end

--- NCCL would fail for good on a message to oneself that has no match.
function Batch:check_own_messages()
  local sizes = {}
  for _, call in ipairs(self.calls) do
    local world, name = call[WORLD], call[NAME]
    if (name == "send" or name == "recv") and call[PEER] == world.rank then
      sizes[world] = sizes[world] or { send = {}, recv = {} }
      table.insert(sizes[world][name], call[SOURCE].nbytes)
    end
  end
  for world, own in pairs(sizes) do
    local sent, received = table.concat(own.send, ", "), table.concat(own.recv, ", ")
    if sent ~= received then
      errors.raise(
        "group: rank %d sends itself messages of (%s) bytes, and receives (%s)",
        world.rank,
        sent,
        received
      )
    end
  end
end

---@param target cuda.Array
---@param source cuda.Array
local function assign(target, source)
  local converted <close> = source.dtype ~= target.dtype and source:astype(target.dtype) or nil
  target[{}] = converted or source
end

--- Gives the call contiguous device arrays in place of those that are to be copied.
---@param call cuda.collectives.Call
function Batch:stage(call)
  local source, target = call[SOURCE], call[TARGET]
  local dtype = REDUCES[call[NAME]] and WIDER[source.dtype] or source.dtype
  local function spare(like)
    return self:own(core.device_array(dtype, { shape = like.shape, zeroed = false }))
  end
  if call.source_is == "copied" then
    call[SOURCE] = spare(source)
    assign(call[SOURCE], source)
  end
  if call.target_is == "copied" then
    local is_in_place = source == target and call.source_is == "copied"
    call[TARGET], call.result = is_in_place and call[SOURCE] or spare(target), target
  end
  if call.source_is == "unused" then
    call[SOURCE] = call[TARGET]
  elseif call.target_is == "unused" then
    call[TARGET] = call[SOURCE]
  end
end

---@param name string
function Batch:run(name)
  self:check_capture(name)
  self:check_own_messages()
  for _, call in ipairs(self.calls) do
    if call.source_is == "copied" or call.target_is == "copied" then
      call[STREAM]:run(self.stage, self, call)
    end
  end
  core.run_collectives(name, self.calls)
  for _, call in ipairs(self.calls) do
    if call.result then
      call[STREAM]:run(assign, call.result, call[TARGET])
    end
  end
end

return Batch
