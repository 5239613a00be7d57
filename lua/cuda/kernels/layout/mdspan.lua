--- Finds where a cuda::std::mdspan keeps its pointer, extents and strides. Its private members differ
--- between versions of libcu++, but they hold just these numbers, in this order.
local signature = require "cuda.kernels.signature"
local types = require "cuda.kernels.layout.types"

local mdspan = {}

local DYNAMIC_EXTENT = "18446744073709551615"
local ORDERS = { layout_right = "right", layout_left = "left", layout_stride = "stride" }

--- Gives each axis its extent, or the place for it, and the place for its stride.
---@param extents string[]
---@param order string
---@param numbers cuda.LayoutMember[]
---@return table? # nil if the mdspan holds other numbers than those
local function axes_of(extents, order, numbers)
  local axes, taken = {}, 0
  local function next_place()
    taken = taken + 1
    return numbers[taken] and numbers[taken].first_bit // 8
  end
  for axis, text in ipairs(extents) do
    local digits = text:match "%d+"
    if digits == DYNAMIC_EXTENT then
      axes[axis] = { fixed_extent = 0, extent_at = next_place() }
    else
      axes[axis] = { fixed_extent = math.tointeger(tonumber(digits)), extent_at = -1 }
    end
  end
  for _, axis in ipairs(axes) do
    axis.stride_at = order ~= "stride" and -1 or next_place()
  end
  return taken == #numbers and axes or nil
end

---@param arguments string[] the template's
---@param layout cuda.Layout its members
---@return cuda.Layout?
---@return string? problem
function mdspan.layout(arguments, layout)
  local _, extents, policy, accessor = table.unpack(arguments)
  local order = policy:find "std::" and ORDERS[policy:match "([%w_]+)%s*$"]
  if not order then
    return nil, "only layout_right, layout_left and layout_stride take an array"
  end
  local pointers, numbers = {}, {}
  types.each_leaf(layout, function(leaf)
    table.insert(leaf.layout.kind == "pointer" and pointers or numbers, leaf)
  end)
  local list = signature.split(extents:match "<(.*)>")
  local index = signature.describe(table.remove(list, 1), {}).dtypes[1]
  local axes, pointer = axes_of(list, order, numbers), pointers[1]
  if not (axes and index and #pointers == 1) then
    return nil, "it holds more than a pointer, extents and strides"
  end
  axes.order, axes.index, axes.element_size = order, index, pointer.layout.pointee_size
  local promised = tonumber(accessor:match "aligned_accessor<.-, (%d+)%a*>")
  pointer.layout.alignment = math.max(pointer.layout.alignment, promised or 1)
  return {
    type = layout.type,
    kind = "mdspan",
    size = layout.size,
    alignment = 1,
    dtypes = {},
    members = { pointer },
    mdspan = axes,
  }
end

--- Lets each mdspan inside a struct take an array.
---@param layout cuda.Layout
---@param path string C++ that leads to it from the parameter, such as ".spans[0]"
---@param type_at fun(path: string): string? asks the compiler for a type in full
function mdspan.convert_members(layout, path, type_at)
  for _, member in ipairs(layout.members or {}) do
    local own_path = path .. (layout.kind == "list" and "[0]" or "." .. member.name)
    local arguments = member.layout.mdspan_arguments
    if not arguments and member.layout.type:find "^mdspan<" then
      arguments = signature.mdspan_arguments(type_at(own_path) or "")
    end
    if arguments then
      member.layout = mdspan.layout(arguments, member.layout) or member.layout
    else
      mdspan.convert_members(member.layout, own_path, type_at)
    end
  end
end

return mdspan
