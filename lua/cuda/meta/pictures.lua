---@meta

---@class (partial) cuda.Array
local Array = {}

--# Pictures

--- Writes a PNG file, with the first row at the top. The shape `{ height, width }` is grey for `uint8` and `bool`,
--- and otherwise goes through a colour map. A third axis holds RGB or RGBA. A failed save leaves the old file whole.
--- Needs libpng. The limits are 1,000,000 pixels a side and 2^28 in all.
---@param path string
---@param options? cuda.PngOptions
function Array:save_png(path, options) end

--- For `save_png`.
---@class cuda.PngOptions
---@field range? number[] # `{ low, high }`. Default: that of the finite elements; for RGB and RGBA, by the dtype.
---@field colormap? cuda.Colormap|string[] # A name, or colours such as `"#ff8000"` from low to high.

--- The name of a colour map. Default `"viridis"`.
---@alias cuda.Colormap "viridis"|"inferno"|"blue_red"|"grey"|"gray"

--- Prints a picture that fits the terminal: a plot for one axis, a heat map for two, and an RGB or RGBA image
--- as itself. A plot or heat map of a large array keeps its spikes.
---@param options? cuda.ShowOptions
function Array:show(options) end

--- For `show`.
---@class cuda.ShowOptions
---@field range? number[] # `{ low, high }`. Default: that of the finite elements; for RGB and RGBA, by the dtype.
---@field colormap? cuda.Colormap|string[] # A name, or colours such as `"#ff8000"` from low to high.
---@field width? integer # The most characters across, from 20 to 1,000. Default: the terminal's, or 80.
---@field height? integer # The most lines, without the labels, from 2 to 1,000. Default: what fits the terminal.
---@field color? boolean # Default: true on a terminal, unless `NO_COLOR` is set.
