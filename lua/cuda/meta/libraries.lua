---@meta

---@class (partial) cuda.Array
local Array = {}

--# Matrix products and Fourier transforms

--- The matrix product over the last two axes, where the others broadcast. A 1-D operand is a row on
--- the left and a column on the right, and the result lacks that axis. Floats on the GPU need cuBLASLt.
---@param b cuda.Array
---@param options? cuda.MatmulOptions
---@return cuda.Array
function Array:matmul(b, options) end

--- For `matmul`.
---@class cuda.MatmulOptions
---@field bias? cuda.Array # Added to the product, after it is converted and broadcast to match.
---@field tf32? boolean # Lets `float32` and `complex64` operands be rounded to 11 bits, for speed. Default false.
---@field out? cuda.Array # Gets the result, and is returned. It may be an operand.

--- The discrete Fourier transform, on the GPU through cuFFT. The result is `complex128` for 64-bit
--- floats, and otherwise `complex64`.
---@param options? cuda.FourierOptions
---@return cuda.Array
function Array:fft(options) end

--- The inverse of `fft`, so it divides by the number of points.
---@param options? cuda.FourierOptions
---@return cuda.Array
function Array:ifft(options) end

--- The transform of a real signal: the first `length // 2 + 1` terms along the last axis given.
---@param options? cuda.FourierOptions
---@return cuda.Array
function Array:rfft(options) end

--- The inverse of `rfft`. From n terms it makes 2 * (n - 1) real points, unless given a `length`.
---@param options? cuda.FourierOptions
---@return cuda.Array
function Array:irfft(options) end

--- For the Fourier transforms.
---@class cuda.FourierOptions
---@field axis? integer|integer[] # Default: the last axis, or as many last ones as there are lengths.
---@field length? integer|integer[] # Of the signal along each axis. The input is cut, or padded with zeros, to fit.
---@field out? cuda.Array # Gets the result, and is returned. It may be the input.
