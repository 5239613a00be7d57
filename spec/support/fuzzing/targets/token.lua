-- One process plays both parts, on the fake driver.
local cuda = require "cuda"
local system = require("cuda.core").system

local WORDS = { ":", ",", "-", "0", "1", "1,", "r", "rw", "array", "event", "bool", "complex128" }
local CAUSES = { "open_%a+: .", "unknown dtype", "shape" }
local MOST_BYTES_READ = 1 << 16 -- a stride of 0 lets a small share have any shape

local function with_checksum(text)
  return text .. ":" .. system.digest(text):sub(-12)
end

local function open_array(token)
  local array <close> = cuda.open_array(token)
  assert(array.nbytes > MOST_BYTES_READ or #array:to_bytes() == array.nbytes)
end

local function open_event(token)
  local event <close> = cuda.open_event(token)
  event:sync()
end

local view = cuda.device_array("int32", 4, 6)[{ { -1, 1, -1 }, { 2, 6, 2 } }]
local event = cuda.Event { shared = true }
local KEY, LAYOUT = view:share():match(("^(%s)(.*):"):format(("[^:]*:"):rep(6)))

local function with_key(layout)
  return with_checksum(KEY .. layout)
end

local cases = {
  { bytes = view:share(), rounds = 200, try = open_array },
  { bytes = KEY .. LAYOUT, rounds = 500, try = open_array, seal = with_checksum },
  { bytes = LAYOUT, rounds = 1000, try = open_array, seal = with_key },
  { bytes = event:share():match "(.*):", rounds = 300, try = open_event, seal = with_checksum },
}
for _, case in ipairs(cases) do
  case.words, case.is_text, case.causes = WORDS, true, CAUSES
end
cases.kept_open = { view, event }
return cases
