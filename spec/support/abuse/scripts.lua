-- Runs a script of the abuse tests in a process of its own, with a cap on its memory and time.
local files = require "cuda.support.files"
local partners = require "spec.support.partners"
local support = require "spec.support"

local scripts = {}

local MOST_MEBIBYTES, MOST_SECONDS = 4096, 240

-- The script is in a scratch folder that holds some damaged files, and `print` does nothing there.
-- Gives what it writes, and fails if it warns.
function scripts.run(source)
  local folder <close> = support.folder()
  for _, name in ipairs { "junk.ptx", "junk.cubin", "junk.fatbin", "junk.npy" } do
    folder:write(name, "\x7fELF junk")
  end
  local owner <close> = partners.start()
  local array, event = owner 'return require("spec.support.workloads.cases").offer()'
  -- AddressSanitizer reserves more address space than any ulimit would allow, and has its own cap.
  local sanitized = files.read("/proc/self/maps"):find "libasan" ~= nil
  local limit = sanitized and "" or ("ulimit -v %d; "):format(MOST_MEBIBYTES << 10)
  local shell = ('%sexec timeout %d "$@"'):format(limit, MOST_SECONDS)
  local environment = support.environment {
    SPEC_BUILD = support.build,
    SHARED_ARRAY = array,
    SHARED_EVENT = event,
    ASAN_OPTIONS = ("%s:hard_rss_limit_mb=%d"):format(
      os.getenv "ASAN_OPTIONS" or "",
      MOST_MEBIBYTES
    ),
  }
  local words =
    { "sh", "-c", shell, "sh", support.lua, "-W", "-e", "print = function() end " .. source }
  local output, result = support.succeeds(words, environment, folder.path)
  assert(result.stderr == "", result.stderr)
  return output
end

return scripts
