--- Passes rank 0's id to the other ranks through files.
---
--- Each of those writes a request to a file of its own. Rank 0 replaces it with the answer, and the
--- rank then removes the file. A rank reads only what was written after its own request, and rank 0
--- goes on until each file is gone, so what an earlier run left behind misleads nobody.
local core = require "cuda.core"
local environment = require "cuda.support.environment"
local errors = require "cuda.support.errors"
local files = require "cuda.support.files"
local ids = require "cuda.collectives.ids"
local on_close = require "cuda.support.on_close"

local system = core.system

local shared_file = {}

local HEADING = "lua-cuda meeting\n"
local REQUEST = HEADING .. "request\n"
local ANSWER, ANSWER_PATTERN = HEADING .. "size %d id %s\n", "\nsize (%d+) id (%x+)\n$"
local MOST_BYTES, MOST_RANKS_LISTED = 1024, 8
local NOT_PERMITTED = 13 -- EACCES
local SHORTEST_NAP, LONGEST_NAP, NAP_SHARE = 0.002, 0.25, 0.1

---@class cuda.collectives.Meeting
---@field path string
---@field label string? keeps apart jobs that were given the same path
---@field rank integer
---@field size integer
---@field timeout number

---@param path string
---@return string? text nil if there is no such file
local function read(path)
  local status = system.stat(path)
  if not status then
    return nil
  end
  local is_plain = status.type == "file" and status.size <= MOST_BYTES
  local opened, _, code
  if is_plain then
    opened, _, code = io.open(path, "rb")
  end
  local file <close> = opened
  local text = file and file:read "a"
  if code == NOT_PERMITTED then
    errors.raise("Communicator: %s is in the way, and is another user's: name another file", path)
  elseif not is_plain or text and text:sub(1, #HEADING) ~= HEADING then
    errors.raise(
      "Communicator: %s is in the way, and is not from a meeting: name another file",
      path
    )
  end
  return text
end

--- Whoever has the id can join, so only the user may read it.
---@param path string
---@param text string
local function write(path, text)
  local ok, problem = files.replace(path, function(file)
    return file:write(text)
  end, tonumber("600", 8))
  if not ok then
    errors.raise_as("other", "Communicator: %s", problem)
  end
end

---@param meeting cuda.collectives.Meeting
---@param rank integer
---@return string
local function path_of(meeting, rank)
  return ("%s%s.rank%d"):format(meeting.path, meeting.label and "." .. meeting.label or "", rank)
end

--- Whether `is_done` came true in time.
---@param meeting cuda.collectives.Meeting
---@param is_done fun(): any
---@return boolean
local function poll(meeting, is_done)
  local start = system.monotonic()
  while not is_done() do
    local waited = system.monotonic() - start
    if waited > meeting.timeout then
      return false
    end
    core.sleep(math.min(math.max(waited * NAP_SHARE, SHORTEST_NAP), LONGEST_NAP))
    system.list(files.parent(meeting.path)) -- NFS then drops what it has cached of the folder
  end
  return true
end

---@param meeting cuda.collectives.Meeting
---@param ranks any[]
local function give_up(meeting, ranks)
  errors.raise_as(
    "other",
    "Communicator: rank %d of %d waited %g s for %s %s at %s: each rank must be running, and see "
      .. "that folder (the option `file`, or LUA_CUDA_MEETING_FILE, names another place)",
    meeting.rank,
    meeting.size,
    meeting.timeout,
    #ranks == 1 and "rank" or "ranks",
    table.concat(ranks, ", "),
    meeting.path
  )
end

---@param meeting cuda.collectives.Meeting
---@return string id
local function answer_all(meeting)
  local id, answered, served, served_count = ids.new(), {}, {}, 0
  local answer = ANSWER:format(meeting.size, id)
  local function serve()
    for rank = 1, meeting.size - 1 do
      local path = path_of(meeting, rank)
      local text = not served[rank] and read(path)
      if text == REQUEST then
        write(path, answer)
        answered[rank] = true
      elseif text == nil and answered[rank] then
        served[rank], served_count = true, served_count + 1
      end
    end
    return served_count == meeting.size - 1
  end
  if not poll(meeting, serve) then
    local missing = {}
    for rank = 1, meeting.size - 1 do
      if not served[rank] and #missing <= MOST_RANKS_LISTED then
        missing[#missing + 1] = #missing < MOST_RANKS_LISTED and rank or "..."
      end
    end
    give_up(meeting, missing)
  end
  return id
end

---@param meeting cuda.collectives.Meeting
---@return string id
local function ask(meeting)
  local path, size, id = path_of(meeting, meeting.rank), nil, nil
  read(path) -- which refuses a file of the user's
  write(path, REQUEST)
  local _ <close> = on_close(os.remove, path)
  local function is_answered()
    size, id = (read(path) or ""):match(ANSWER_PATTERN)
    return id
  end
  if not poll(meeting, is_answered) then
    give_up(meeting, { 0 })
  elseif tonumber(size) ~= meeting.size then
    errors.raise(
      "Communicator: the size is %d for rank %d, and %s for rank 0",
      meeting.size,
      meeting.rank,
      size
    )
  end
  return ids.check(id, "Communicator: " .. path)
end

---@param meeting cuda.collectives.Meeting
---@return string id
function shared_file.meet(meeting)
  local folder = files.parent(meeting.path)
  if (system.stat(folder) or {}).type ~= "folder" then
    errors.raise(
      "Communicator: the ranks cannot meet at %s, as there is no such folder",
      meeting.path
    )
  end
  return meeting.rank == 0 and answer_all(meeting) or ask(meeting)
end

--- For ranks that are all on this host: they meet in a private folder that is named after the job.
---@param job string
---@param meeting cuda.collectives.Meeting which gets its path here
---@return string id
function shared_file.meet_on_this_host(job, meeting)
  local folder = ("%s/lua-cuda-job-%s"):format(environment.variable "TMPDIR" or "/tmp", job)
  system.make_private_folder(folder)
  local status = not system.read_link(folder) and system.stat(folder)
  if not (status and status.type == "folder" and status.mine and status.mode & 0x3f == 0) then
    errors.raise_as(
      "other",
      "Communicator: cannot make %s a private folder: set LUA_CUDA_MEETING_FILE to a path that "
        .. "every rank sees",
      folder
    )
  end
  meeting.path = folder .. "/meeting"
  local _ <close> = meeting.rank == 0 and on_close(os.remove, folder)
  return shared_file.meet(meeting)
end

return shared_file
