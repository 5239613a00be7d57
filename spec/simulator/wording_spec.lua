-- A mistake that both the simulator and the GPU find has one message.
local cuda = require "cuda"
local support = require "spec.support"
local gpu, ONE = cuda.gpu, support.ONE

local function luas_words(expression)
  return select(2, pcall(load("return " .. expression))):match "attempt .*"
end

-- Each kernel gets a 2 x 2 array of uint8 and a zero, and fails with its key.
local MISTAKES = {
  ["index 0 is out of range for 'x', whose length is 4"] = function(x, zero)
    x[zero] = 1
  end,
  ["index 0 is out of range for dimension 2 of 'x', whose extent is 2"] = function(x, zero)
    x:set(1, zero, 1)
  end,
  ["index 0 is out of range for 'tile', whose length is 3"] = function(x, zero)
    local tile = gpu.shared("uint8", 3)
    x[1] = tile[zero]
  end,
  ["index 0 is out of range for 'own', whose length is 3"] = function(x, zero)
    local function read(array)
      return array[zero]
    end
    local own = gpu.scratch("uint8", 3)
    x[1] = read(own)
  end,
  ["index 0 is out of range for 'theirs', whose length is 3"] = function(x, zero)
    local theirs = gpu.peer(gpu.shared("uint8", 3), 1)
    x[1] = theirs[zero]
  end,
  ["index 0 is out of range for an array, whose length is 3"] = function(x, zero)
    x[1] = gpu.shared("uint8", 3)[zero]
  end,
  ["256 does not fit the uint8 elements of 'x'"] = function(x, zero)
    x[1] = zero + 256
  end,
  ["number 0.5 has no integer representation"] = function(x, zero)
    x[1] = zero + 0.5
  end,
  ["number 1.5 has no integer representation"] = function(x, zero)
    x[1] = x[zero + 1.5]
  end,
  [luas_words "1 // 0"] = function(x, zero)
    x[1] = 1 // zero
  end,
  [luas_words "1 % 0"] = function(x, zero)
    x[1] = 1 % zero
  end,
  ["bad argument #2 to 'fmod' (zero)"] = function(x, zero)
    x[1] = math.fmod(1, zero)
  end,
  ["'for' step is zero"] = function(x, zero)
    for i = 1, 2, zero do
      x[i] = 1
    end
  end,
  ["assertion failed!"] = function(_, zero)
    assert(zero > 0)
  end,
  ["100% wrong"] = function(_, _)
    error "100% wrong"
  end,
  ["rank 0 is out of range for a cluster of 1"] = function(_, zero)
    gpu.peer(gpu.shared("uint8", 1), zero)[1] = 1
  end,
  ["lane 0 is out of range for a warp of 1"] = function(x, zero)
    x[1] = gpu.shuffle(1, zero)
  end,
}

-- The messages that a program can report, with each number as a "#".
local function messages_in(source)
  return (
    source
      :gsub("\\(%d%d%d)", function(octal)
        local byte = tonumber(octal, 8)
        return byte <= 2 and "#" or string.char(byte)
      end)
      :gsub("%d[%d.]*", "#")
  )
end

describe("the simulator and the GPU", function()
  for text, main in pairs(MISTAKES) do
    local function simulated()
      local kernel <close> = cuda.kernel(main)
      local x = cuda.host_array("uint8", 2, 2)
      local message = support.refuses(text, kernel.simulate, kernel, ONE, x, 0)
      return message:match "^.-:%d+: (.*)" -- what follows the line of the call
    end

    it("have the text " .. text, function()
      local kernel <close> = cuda.kernel(main, { arch = "sm_90" })
      local program <close> = kernel:compile(ONE, cuda.host_array("uint8", 2, 2), 0)
      local message = simulated():match "^(.*) %(thread 1 of block 1%)$"
      support.contains(messages_in(program.source), '"' .. messages_in(message) .. '"')
    end)

    it("raise " .. text .. " #gpu", function()
      cuda.kernel(main)(ONE, cuda.device_array("uint8", 2, 2), 0)
      support.refuses(simulated(), cuda.Device().sync, cuda.Device())
    end)
  end
end)
