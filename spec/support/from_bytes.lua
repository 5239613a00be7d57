local cuda = require "cuda"
local support = require "spec.support"

-- The program in a file that has this name and these bytes.
return function(name, bytes)
  local folder <close> = support.folder()
  return cuda.Program.from_file(folder:write(name, bytes))
end
