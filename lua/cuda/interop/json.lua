--- JSON by lua-cjson, which is loaded on first use, with the check of repeated keys that it lacks.
local optional = require "cuda.support.optional"

local json = {}

local DEEPEST = 16

---@class cuda.JsonCodec
---@field decode fun(text: string): any
---@field encode fun(value: string|table): string
local codec

--- Our own instance, so that the program's settings and ours do not meet.
---@param what string
---@return cuda.JsonCodec
function json.open(what)
  if not codec then
    local instance = optional(what, "cjson", "lua-cjson").new()
    instance.decode_invalid_numbers(false)
    instance.decode_max_depth(DEEPEST)
    codec = instance
  end
  return codec
end

--- Replaces each escaped backslash or quote with two other bytes, so that all quotes end strings.
---@param text string
---@return string
local function mask_escapes(text)
  return text:find("\\", 1, true) and text:gsub('\\[\\"]', "..") or text
end

--- The key that some object has twice, if any.
---@param text string valid JSON
---@param known_strings integer how many keys and string values the caller found by decoding it
---@return string?
function json.repeated_key(text, known_strings)
  local masked = mask_escapes(text)
  local _, strings = masked:gsub('%b""', "")
  if strings == known_strings then -- so decoding dropped none
    return nil
  end
  local objects, at = {}, 1 -- the keys of each object that is open
  for _ = 1, strings do
    local between, first, after, colon = masked:match('^([^"]*)()"[^"]*"()%s*(:?)', at)
    for brace in between:gmatch "[{}]" do
      if brace == "{" then
        table.insert(objects, {})
      else
        table.remove(objects)
      end
    end
    if colon == ":" then
      local key, keys = codec.decode(text:sub(first, after - 1)), objects[#objects]
      if keys[key] then
        return key
      end
      keys[key] = true
    end
    at = after
  end
end

return json
