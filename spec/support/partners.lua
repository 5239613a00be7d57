-- Other Lua processes that a spec talks to, one line each way for each piece of source.
local support = require "spec.support"

local partners = {}

local MOST_SECONDS = 90
local SERVE = 'require("spec.support.partners").serve()'

local function one_line(...)
  local words = table.pack(...)
  for i = 1, words.n do
    words[i] = ("%q"):format(words[i]):gsub("\\\n", "\\n")
  end
  return table.concat(words, ",")
end

-- What a partner does. Its globals last from one request to the next.
function partners.serve()
  local globals = { cuda = require "cuda", support = support, fake = support.fake }
  setmetatable(globals, { __index = _G })
  local function evaluate(source, ...)
    return assert(load(source, "=request", "t", globals))(...)
  end
  for line in io.lines() do
    if line == "" then
      return
    end
    io.write("reply ", one_line(pcall(evaluate, load("return " .. line)())), "\n"):flush()
  end
end

local Partner = {}
Partner.__index = Partner

-- Starts the source, with the other arguments as its `...`.
function Partner:send(source, ...)
  self.requests:write(one_line(source, ...), "\n"):flush()
end

-- As pcall would for the source that was sent.
function Partner:receive()
  local printed = {}
  for line in self.replies:lines() do
    local reply = line:match "^reply (.*)"
    if reply then
      return load("return " .. reply)()
    end
    printed[#printed + 1] = line
  end
  error("the partner has ended:\n" .. table.concat(printed, "\n"), 2)
end

function Partner:__call(source, ...)
  self:send(source, ...)
  return select(2, assert(self:receive()))
end

function Partner:refuses(parts, source, ...)
  self:send(source, ...)
  local succeeded, message = self:receive()
  assert(not succeeded, "expected an error from: " .. source)
  support.contains(message, table.unpack(type(parts) == "table" and parts or { parts }))
end

-- Until the result is closed, the partner answers from a new Lua state, which is then closed too.
function Partner:inner_state()
  self:send('require("host").run(...)', SERVE)
  return setmetatable({}, {
    __close = function()
      self.requests:write("\n"):flush()
      assert(self:receive())
    end,
  })
end

-- Waits for its end, which must be clean. With `abruptly`, it never closes its Lua state.
function Partner:finish(abruptly)
  if io.type(self.replies) == "file" then
    local _ <close> = self.folder
    self.requests:write(abruptly and one_line "os.exit(true)" or "", "\n"):close()
    local output = self.replies:read "a"
    assert(self.replies:close(), output)
  end
end

function Partner:__close(problem)
  local finished, output = pcall(self.finish, self)
  assert(finished or problem, output) -- which must not hide the spec's own failure
end

function partners.start(environment)
  local folder = support.folder()
  local pipe = folder.path .. "/requests"
  support.succeeds { "mkfifo", pipe }
  local variables = support.environment(environment)
  variables.SPEC_BUILD, variables.FAKE_DRIVER_SHARES = support.build, "1"
  -- stylua: ignore
  local words = { "sh", "-c", 'exec "$@" <"$0" 2>&1', pipe, "timeout", MOST_SECONDS, support.lua, "-W", "-e", SERVE }
  return setmetatable({
    folder = folder,
    requests = assert(io.open(pipe, "r+")), -- as a reader too, so that no write raises SIGPIPE
    replies = assert(io.popen("exec " .. support.command_line(words, variables))),
  }, Partner)
end

return partners
