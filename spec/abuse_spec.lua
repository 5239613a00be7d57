local files = require "cuda.support.files"
local support = require "spec.support"

local MOST_MEBIBYTES, MOST_SECONDS = 4096, 240

local SCRIPT = [[
  local print = print
  _G.print = function() end -- cuda.help
  local report = require "spec.support.abuse"(%d, %d)
  local array = require("cuda").device_array("int32", { 7 })
  print(report.targets, report.results, report.errors, array[1])]]

-- AddressSanitizer reserves more address space than any ulimit would allow, and has its own cap.
local function run_capped(source, folder)
  local sanitized = files.read("/proc/self/maps"):find "libasan" ~= nil
  local limit = sanitized and "" or ("ulimit -v %d; "):format(MOST_MEBIBYTES << 10)
  local shell = ('%sexec timeout %d "$@"'):format(limit, MOST_SECONDS)
  local environment = support.environment {
    SPEC_BUILD = support.build,
    ASAN_OPTIONS = ("%s:hard_rss_limit_mb=%d"):format(
      os.getenv "ASAN_OPTIONS" or "",
      MOST_MEBIBYTES
    ),
  }
  return support.succeeds(
    { "sh", "-c", shell, "sh", support.lua, "-W", "-e", source },
    environment,
    folder
  )
end

describe("#fake every public function and method", function()
  it("answers wrong and extreme arguments with a result or an error string", function()
    for seed = 1, tonumber(os.getenv "SPEC_SEEDS") or 1 do
      local folder <close> = support.folder()
      for _, name in ipairs { "junk.ptx", "junk.cubin", "junk.fatbin", "junk.npy" } do
        folder:write(name, "\x7fELF junk")
      end
      local output, result = run_capped(SCRIPT:format(seed, 400), folder.path)
      local targets, results, errors, value = output:match "^(%d+)\t(%d+)\t(%d+)\t(%d+)\n$"
      assert.same({ "", "7" }, { result.stderr, value }, "seed " .. seed)
      assert.is_true(tonumber(targets) > 100, output)
      assert.is_true(tonumber(results) > 5000 and tonumber(errors) > 5000, output)
    end
  end)
end)
