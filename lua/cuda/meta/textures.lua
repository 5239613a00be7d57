---@meta

---@class (partial) cuda
local cuda = {}

--# Textures

--- Makes a texture on the current device: a copy of an array of any kind, or zeros of a dtype. The last axis
--- of the shape is x, or holds the channels if there are several. It takes `float32`, `float16` and integers
--- of up to 32 bits.
---@param source cuda.Array|cuda.Dtype
---@param options? cuda.TextureOptions
---@return cuda.Texture
function cuda.Texture(source, options) end

--- How a texture is laid out and sampled.
---@class cuda.TextureOptions
---@field shape? integer|integer[] # Required with a dtype: one to three axes, and the channels if there are several.
---@field channels? 1|2|4 # The values in each texel. Default 1.
---@field filter? "nearest"|"linear" # Default `"nearest"`. Linear filtering needs floats, or `as_float`.
---@field address? cuda.AddressMode|table<string, cuda.AddressMode> # One, or by `x`, `y`, `z`. Default `"clamp"`.
---@field border? number|number[] # The texel outside a `"border"`: one value, or one for each channel. Default 0.
---@field normalized? boolean # Coordinates run from 0 to 1, and not from 0 to the extent. Default false.
---@field as_float? boolean # Reads integers of 8 or 16 bits as fractions of their largest value. Default false.

--- What sampling gives outside a texture. `"wrap"` and `"mirror"` need `normalized`.
---@alias cuda.AddressMode "clamp"|"border"|"wrap"|"mirror"

--- Texels on a device, which a kernel samples through a `lua_cuda::texture` or a `cudaTextureObject_t`.
---@class cuda.Texture: cuda.Resource
---@field dtype cuda.Dtype # Of each channel, as it is stored.
---@field shape integer[] # That of the arrays that it is copied to and from.
---@field channels integer # 1, 2 or 4.
---@field filter "nearest"|"linear" # How it is sampled between texels.
---@field device cuda.Device # Where it is.
local Texture = {}

--- Replaces all the texels with an array of the same dtype and shape. It orders itself as array math does.
---@param source cuda.Array
---@param stream? cuda.Stream # Default: the current stream.
---@return cuda.Texture self
function Texture:copy_from(source, stream) end

--- Copies all the texels to an array of the same dtype and shape. It orders itself as array math does.
---@param target cuda.Array
---@param stream? cuda.Stream # Default: the current stream.
---@return cuda.Array # The target.
function Texture:copy_to(target, stream) end

--- Copies the texels to a new device array.
---@return cuda.Array
function Texture:to_array() end

--- The argument through which a kernel writes the texels. Each call gives the same object.
---@return cuda.Surface
function Texture:surface() end

--- A texture's texels, for a `lua_cuda::surface` or a `cudaSurfaceObject_t`. Closing the texture ends it too.
---@class cuda.Surface
---@field texture cuda.Texture # Its texture, which it keeps alive.
