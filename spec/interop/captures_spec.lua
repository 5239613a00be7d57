-- Files and pictures during a graph capture, when the host cannot wait for the GPU.
local cuda = require "cuda"
local files = require "cuda.support.files"
local support = require "spec.support"

describe("#device during a capture", function()
  for _, kind in ipairs { "pinned", "managed", "device" } do
    it(("what moves a %s array through the host is refused by name"):format(kind), function()
      local folder <close> = support.folder()
      local path, array = folder:write("a", "old"), cuda[kind .. "_array"]("int8", 2, 2)
      local function refused(name, verb, action, ...)
        local message = ("%s: cannot %s a %s array during a graph capture"):format(name, verb, kind)
        support.refuses(message, action, ...)
      end
      local graph <close> = cuda.Stream():capture(function()
        refused("show", "read", array.show, array)
        refused("save_png", "read", array.save_png, array, path)
        refused("save_npy", "read", array.save_npy, array:transpose(), path)
        refused("save_npz", "read", cuda.save_npz, path, { a = array:transpose() })
        for _, name in ipairs { "load_npy", "load_npz", "load_safetensors" } do
          refused(name, "load", cuda[name], path, { kind = kind })
        end
        array:fill(3)
      end)
      graph:launch()
      assert.same({ 3, "old" }, { array[4], (files.read(path)) })
    end)
  end

  it("a host array is saved and loaded as ever", function()
    local folder <close> = support.folder()
    local path, loaded = folder.path .. "/a", nil
    local _ <close> = cuda.Stream():capture(function()
      cuda.host_array("int8", { { 1, 2 }, { 3, 4 } }):transpose():save_npy(path)
      loaded = cuda.load_npy(path, { kind = "host" })
    end)
    assert.same({ { 1, 3 }, { 2, 4 } }, loaded:to_table())
  end)
end)
