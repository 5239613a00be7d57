-- Lists each function, method, field, option and dtype of a release, given its reader of the reference.
return function(reference)
  local names = {}
  local function add(...)
    names[#names + 1] = table.concat { ... }
  end
  for _, entry in ipairs(reference.entries) do
    if entry.kind == "class" then
      local fields, methods = reference.members(entry)
      for _, field in ipairs(fields) do
        add(entry.name, ".", field.name)
      end
      for _, method in ipairs(methods) do
        add(entry.name, method.name:match ":.*")
      end
    elseif entry.name:find "^cuda%." then
      add(entry.name)
    end
    for _, choice in ipairs(entry.choices) do
      add(entry.name, " ", (choice:gsub(" #.*", "")))
    end
  end
  for name in pairs(require "cuda.testing") do
    add("testing.", name)
  end
  table.sort(names)
  return names
end
