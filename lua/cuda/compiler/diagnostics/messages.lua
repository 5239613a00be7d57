--- Takes a compiler's log apart into its messages.
local messages = {}

---@class cuda.Message
---@field kind "error"|"warning"|"other"
---@field text string all its lines, and the blank ones after it
---@field quoted string the line of code that it shows, or ""
---@field at_caret string that line from the place that the message points to

local MOST_SHOWN = 5 -- of each kind

--- The front end writes `k.cu(1): error:`, and ptxas `line 1; error   :` or `ptxas error   :`.
---@param line string
---@return "error"|"warning"|"other"
local function kind_of(line)
  for word in line:gmatch "%f[%l](%l+) *#?[%dD-]*:" do
    if word == "error" or word == "warning" then
      return word
    end
  end
  return "other"
end

--- A message is a line that is not indented, with the indented lines after it.
---@param log string
---@return cuda.Message[]
local function split(log)
  local groups, all = {}, {}
  for line in log:gmatch "[^\n]*" do
    if line:find "^%S" or not groups[1] then
      groups[#groups + 1] = {}
    end
    table.insert(groups[#groups], line)
  end
  for i, lines in ipairs(groups) do
    local message =
      { kind = kind_of(lines[1]), text = table.concat(lines, "\n"), quoted = "", at_caret = "" }
    for number = #lines, 3, -1 do
      local column = lines[number]:match "^%s*()%^$"
      if column then
        message.quoted, message.at_caret = lines[number - 1], lines[number - 1]:sub(column)
      end
    end
    all[i] = message
  end
  return all
end

---@param log string
---@return cuda.Message[]
function messages.errors(log)
  local found = {}
  for _, message in ipairs(split(log)) do
    found[#found + 1] = message.kind == "error" and message or nil
  end
  return found
end

--- The log with only its first errors and warnings, and a count of the rest.
---@param log string
---@return string
function messages.shorten(log)
  local kept, counts = {}, { error = 0, warning = 0, other = 0 }
  for _, message in ipairs(split(log)) do
    counts[message.kind] = counts[message.kind] + 1
    if message.kind == "other" or counts[message.kind] <= MOST_SHOWN then
      kept[#kept + 1] = message.text
    end
  end
  kept = { table.concat(kept, "\n"):match "^.*%S" or "" }
  for _, kind in ipairs { "error", "warning" } do
    local left = counts[kind] - MOST_SHOWN
    if left > 0 then
      kept[#kept + 1] = ("(%d more %s not shown)"):format(left, left > 1 and kind .. "s" or kind)
    end
  end
  return table.concat(kept, "\n")
end

-- Ranges of characters that cannot be seen, or that pass for others.
local DECEPTIVE = {
  { 0x00, 0x1F, "a control character" },
  { 0x7F, 0x9F, "a control character" },
  { 0xA0, 0xA0, "a no-break space" },
  { 0xAD, 0xAD, "a soft hyphen" },
  { 0x37E, 0x37E, "a Greek question mark" },
  { 0x2000, 0x200A, "a typographic space" },
  { 0x200B, 0x200B, "a zero-width space" },
  { 0x200C, 0x200F, "an invisible mark" },
  { 0x2010, 0x2015, "a typographic dash" },
  { 0x2018, 0x201F, "a curly quotation mark" },
  { 0x2028, 0x202E, "an invisible mark" },
  { 0x202F, 0x202F, "a narrow no-break space" },
  { 0x205F, 0x206F, "an invisible mark" },
  { 0x2212, 0x2212, "a typographic minus sign" },
  { 0x3000, 0x3000, "an ideographic space" },
  { 0xFEFF, 0xFEFF, "a byte-order mark" },
  { 0xFF01, 0xFF5E, "a full-width character" },
}

---@param code integer
---@return string?
local function deceptive(code)
  for _, range in ipairs(DECEPTIVE) do
    if code >= range[1] and code <= range[2] then
      return ("%s (U+%04X)"):format(range[3], code)
    end
  end
end

--- Names a character in the code that a message is about, if the eye would miss it.
---@param message cuda.Message
---@return string?
function messages.odd_character(message)
  local code = message.quoted:gsub('"[^"]*"', ""):gsub("/%*.-%*/", ""):gsub("/[/*].*", "")
  -- The host's preprocessor shows no code, and passes some characters on as escapes.
  code = (code .. (message.text:match "error: extended character ([^\n]*)" or "")):gsub(
    "\\U000(%x%x%x%x%x)",
    function(digits)
      return utf8.char(tonumber(digits, 16))
    end
  )
  for bytes in code:gmatch "[^\t\n\v\f\r -~][\x80-\xbf]*" do
    local name
    if utf8.len(bytes) then
      name = deceptive(utf8.codepoint(bytes))
    elseif bytes:byte() == 0xA0 then
      name = "a no-break space (byte 0xA0)"
    else
      name = ("a byte that is not UTF-8 (0x%02X)"):format(bytes:byte())
    end
    if name then
      return name
    end
  end
end

return messages
