-- Workloads for what leaves the module: files, pictures, DLPack and sharing.
local cuda = require "cuda"
local files = require "cuda.support.files"

local interop = {}

function interop.npy(case)
  local path, a = case.folder .. "/one.npy", case:numbers("device", "float32"):transpose()
  a:save_npy(path)
  case:expect(cuda.host_array(a), cuda.load_npy(path, { kind = "device" }))
end

for format, options in pairs {
  npz = { compressed = true },
  safetensors = { metadata = { by = "me" } },
} do
  interop[format] = function(case)
    if format == "safetensors" and not case:has "cjson" then
      return
    end
    local path = case.folder .. "/many." .. format
    local arrays = { a = case:numbers("device", "int16"), b = case:numbers("pinned", "float64", 3) }
    cuda["save_" .. format](path, arrays, options)
    local loaded = cuda["load_" .. format](path, { kind = "device", names = { "a", "b" } })
    case:expect(arrays.a, loaded.a)
    case:expect(arrays.b, loaded.b)
  end
end

function interop.png(case)
  if case:has "png" then
    local function saved(kind)
      local path = case.folder .. "/picture.png"
      case:numbers(kind, "float32"):save_png(path, { range = { 0, 9 }, colormap = "inferno" })
      return files.read(path)
    end
    case:expect(saved "host", saved "device")
  end
end

local function shown(array)
  local print, text = print, nil
  _G.print = function(picture)
    text = picture
  end
  local ok, problem =
    pcall(array.show, array, { width = 20, height = 4, color = false, range = { 0, 9 } })
  _G.print = print
  return ok and text or error(problem, 0)
end

function interop.show(case)
  case:agree(function(kind)
    local picture = shown(case:numbers(kind, "float32", 4, 6))
    return { cuda.host_array("uint8", #picture):copy_from(picture) }
  end)
end

function interop.borrowing(case)
  local a = case:numbers("device", "int32")
  local tensor = a:transpose():to_dlpack()
  local is_taken, taken = pcall(cuda.from_dlpack, tensor)
  if not is_taken then
    cuda.from_dlpack(tensor):close() -- after an error, the tensor is still ours
    error(taken, 0)
  end
  case:expect(a, taken:transpose())
  taken:close()
  if not case.is_disturbed then -- nothing could save a bare address whose array is closed
    local wrapped <close> = cuda.wrap(a.ptr, "int32", 4, case.width)
    case:expect(a, wrapped)
  end
end

function interop.sharing(case)
  local a <close> = case:numbers("device", "int32")
  local event <close> = cuda.Event { shared = true }
  local opened <close> = cuda.open_array(a:transpose():share { read_only = true })
  local signal <close> = cuda.open_event(event:share())
  cuda.Stream():record(event)
  signal:sync()
  case:expect(a, opened:transpose())
end

function interop.another_process(case)
  local opened <close> = cuda.open_array(os.getenv "SHARED_ARRAY")
  local event <close> = cuda.open_event(os.getenv "SHARED_EVENT")
  local stream = cuda.Stream()
  stream:wait(event)
  case:expect({ 1, 2, 3 }, stream:run(opened.clone, opened))
end

return interop
