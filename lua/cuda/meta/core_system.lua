---@meta
-- The part of cuda.core that reaches files and processes.

---@class cuda.core
local core = {}

--- Times are in nanoseconds.
---@class cuda.core.FileStatus
---@field type "file"|"folder"|"other"
---@field size integer
---@field modified integer
---@field changed integer
---@field mode integer
---@field mine boolean

--- Runs a program with no shell, then kills its process group.
---@param what string for errors
---@param words string[] the program and its arguments
---@param variables string[] each NAME=VALUE, over those of this process
---@param timeout_seconds number?
---@param input file*
---@param output file* for both standard output and standard error
---@param report file*? the child's descriptor 3
---@return "exit"|"signal"|"timeout" ending
---@return integer status or the signal's number
---@return string? signal_name
function core.run_process(what, words, variables, timeout_seconds, input, output, report) end

---@class cuda.core.system
local system = {}

---@param path string
---@return cuda.core.FileStatus?
---@return string? problem
---@return integer? errno
function system.stat(path) end

---@param path string
---@return string? target nil unless the path is a symbolic link
---@return integer? changed the time of the link itself
function system.read_link(path) end

---@param folder string
---@return string[] # empty when the folder cannot be read
function system.list(folder) end

---@param path string
---@return string?
function system.real_path(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function system.make_private_folder(path) end

--- Makes a private folder, which goes with all that it holds when `guard` is closed.
---@param prefix string of its path
---@return userdata? guard
---@return string path or the problem
function system.temporary_folder(prefix) end

---@param path string
---@return integer
function system.free_bytes(path) end

---@param path string
---@return boolean? ok
---@return string? problem
function system.touch(path) end

---@param path string where nothing is yet
---@param mode integer before the umask
---@return file*?
---@return string? cause
function system.create(path, mode) end

--- A file that vanishes when closed, unless `link` has named it.
---@param folder string
---@param mode integer before the umask
---@return file*?
---@return string? cause
function system.create_unnamed(folder, mode) end

---@param file file*
---@param path string
---@return boolean? ok
---@return string? cause
function system.link(file, path) end

--- Waits until the disk has the file.
---@param file file*
---@return boolean? ok
---@return string? cause
function system.sync(file) end

---@param path string
---@return boolean
function system.may_write(path) end

--- Gives `file` the owner, group and permissions of the file at `path`, as far as this user may.
---@param file file*
---@param path string
---@return boolean? ok
---@return string? cause
function system.copy_access(file, path) end

--- A path that reaches an open file even once it is unlinked.
---@param file file*
---@return string
function system.path_of(file) end

---@return string # 16 hexadecimal digits
function system.unique_name() end

---@return boolean
function system.stderr_is_terminal() end

---@return number seconds
function system.monotonic() end

---@return integer nanoseconds on the scale of a file's times
function system.now() end

---@param bytes string
---@return string # 32 hexadecimal digits
function system.digest(bytes) end
