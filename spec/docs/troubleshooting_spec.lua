local files = require "cuda.support.files"

describe("the troubleshooting page", function()
  it("quotes only errors that the code has", function()
    local sources = {}
    for _, pattern in ipairs {
      "src/*/*.c",
      "src/*/*/*.c",
      "src/*/*/*.h",
      "lua/cuda/*.lua",
      "lua/cuda/*/*.lua",
      "lua/cuda/*/*/*.lua",
      "rockspec/*.sh",
    } do
      for _, path in ipairs(files.matching(".", pattern)) do
        sources[#sources + 1] = files.read(path)
      end
    end
    local code = table.concat(sources):gsub('"%s+"', ""):gsub('"%s+%.%. "', "")
    local count, missing = 0, {}
    for cell in files.read("docs/troubleshooting.md"):gmatch "\n| (`[^|]*)" do
      for part in cell:gsub("%.%.%.+", "``"):gmatch "`([^`]*)`" do
        count = count + 1
        missing[#missing + 1] = not code:find(part, 1, true) and part or nil
      end
    end
    assert.is_true(count > 0)
    assert.same({}, missing)
  end)
end)
