-- Makes launches of every shape, good and bad, on the fake driver, and prints what came of each.
local cuda = require "cuda"
local support = require "spec.support"
local fake, ONE = support.fake, support.ONE

local TYPES = {
  "bool",
  "signed char",
  "unsigned char",
  "short",
  "unsigned short",
  "int",
  "unsigned",
  "long long",
  "size_t",
  "float",
  "double",
  "float2",
  "void *",
  "float *",
  "const float4 *",
  "int *",
}

local source = { "__global__ void none() {}" }
for i, type in ipairs(TYPES) do
  source[#source + 1] = ("__global__ void takes%d(const void *, %s, int *) {}"):format(i, type)
end
local program = cuda.Program(table.concat(source, "\n"))
local none, stream = program:kernel "none", cuda.Stream()

-- Addresses differ between processes, so each is printed as the name of its array.
local names = {}
local function named(name, array)
  names[("i8"):pack(array.address)] = name
  return array
end

local function outcome(action, ...)
  local ok, problem = pcall(action, ...)
  if not ok then
    return "refused: " .. problem:gsub("0x%x+", "address")
  end
  local launch = fake.last_launch()
  local words = {
    "launched:",
    table.concat(launch.grid, "x"),
    table.concat(launch.cluster or { "-" }, "x"),
    table.concat(launch.block, "x"),
    launch.shmem_size,
    launch.cooperative,
    launch.programmatic,
    launch.policy,
    tostring(launch.stream == stream.handle),
  }
  for _, bytes in ipairs(launch.arguments) do
    words[#words + 1] = names[bytes] or table.concat({ bytes:byte(1, -1) }, ".")
  end
  return table.concat(words, " ")
end

local function try(kernel, config, ...)
  print(outcome(kernel, config, ...))
  print(outcome(cuda.launch, stream, config, kernel, ...))
  print(coroutine.wrap(outcome)(kernel, config, ...))
end

local floats, ints =
  named("floats", cuda.device_array("float32", 8)), named("ints", cuda.pinned_array("int32", 8))
local closed, borrowed = cuda.device_array("float32", 1), cuda.wrap(floats.ptr, "float32", 8)
local revoked = borrowed:slice(1)
closed:close()
borrowed:close()
cuda.Device(1):set_current()
local far_memory, far_pinned =
  cuda.device_array("float32", 4), named("far", cuda.pinned_array("float32", 4))
cuda.Device(0):set_current()

local values = {
  0,
  -0.0,
  2.0,
  2.5,
  1e300,
  0 / 0,
  math.maxinteger,
  math.mininteger,
  (1 << 60) + (1 << 36) + 1, -- rounds differently to float if it is not made a double first
  true,
  false,
  "2",
  { 1, 2 },
  print,
  io.stdout,
  cuda.null,
  floats.ptr,
  stream,
  none,
  cuda.LaunchConfig(ONE),
  floats,
  named("floats + 1", floats:slice(2)),
  named("floats + 4", floats:slice(5)),
  ints,
  named("managed", cuda.managed_array("float32", 4)),
  cuda.host_array("float32", 4),
  closed,
  revoked,
  far_memory,
  far_pinned,
}
for _, bits in ipairs { 7, 8, 15, 16, 31, 32 } do
  for _, edge in ipairs { (1 << bits) - 1, 1 << bits, -(1 << bits), -(1 << bits) - 1 } do
    values[#values + 1] = edge
  end
end

for i = 1, #TYPES do
  local kernel = program:kernel("takes" .. i)
  for position = 1, #values + 1 do
    try(kernel, ONE, floats, values[position], ints)
  end
  try(kernel, ONE, floats)
end

local function with(key, value)
  local config = { grid = 4, cluster = 2, block = 32 }
  config[key] = value
  return config
end

local ADDRESS_OF_A_KEY = tonumber(("%p"):format "block")
for position = 1, #values + 1 do
  local value = values[position]
  for _, key in ipairs { "grid", "cluster", "block", "shmem_size", "is_cooperative", "blocks", 1 } do
    try(none, with(key, value))
  end
  try(none, value)
  print(outcome(cuda.launch, value, ONE, none))
  print(outcome(cuda.launch, stream, ONE, value))
end
try(none, with("grid", 1 << 30))
try(none, with("grid", (1 << 30) - 1))
try(none, with(("grid"):rep(20), 1))
try(none, { 1, grid = 1, block = 1 })
try(none, setmetatable(with("grid", 3), {}))
try(none, setmetatable(with("cluster", nil), { __index = { cluster = 2 } }))
print(outcome(none, { grid = 1, [ADDRESS_OF_A_KEY] = 1 }):match "^%a+")

-- Entries that were removed stay in a table, first with their keys and then with dead ones.
local worn = with("shmem_size", 64)
for i = 1, 40 do
  worn["key" .. i] = i
end
for i = 1, 40 do
  worn["key" .. i] = nil
end
for _, key in ipairs { "shmem_size", "cluster", "block" } do
  try(none, worn)
  worn[key] = nil
  try(none, worn)
  support.collect()
end

-- The slots past a call's last argument still hold what was there before.
print(outcome(function()
  select(1, ONE, none)
  cuda.launch(stream, ONE)
end))
print(outcome(function()
  select(1, ONE, ONE)
  none()
end))
