-- Fourier transforms. numpy_spec.lua has their dtypes, axes, lengths and views.
local cuda = require "cuda"
local support = require "spec.support"
local testing = require "cuda.testing"

local refuses = support.refuses

describe("a Fourier transform", function()
  it("of a host array names the way out", function()
    local a = cuda.host_array("float32", 4)
    refuses({ "fft: ", "cuda.device_array(a)" }, a.fft, a)
  end)

  it("says what is wrong with its arguments", function()
    local a = cuda.host_array("complex64", 4, 1)
    refuses("no axis 3 in shape {4, 1}", a.fft, a, { axis = 3 })
    refuses("axis 2 is named twice", a.fft, a, { axis = { 2, -1 } })
    refuses("at least one axis", a.fft, a, { axis = {} })
    refuses("axis: expected an integer", a.fft, a, { axis = false })
    refuses("1 length for the axes {1, 2}", a.fft, a, { axis = { 1, 2 }, length = 4 })
    refuses("length: expected an integer from 1", a.fft, a, { length = 0 })
    refuses("give a length", a.irfft, a)
    refuses("use fft", a.rfft, a)
    refuses("no axis -1 in shape {}", a.fft, cuda.host_array("float32", { shape = {} }))
  end)
end)

describe("#gpu a Fourier transform", function()
  local function new(...)
    support.needs "fft"
    return cuda.device_array(...)
  end

  it("may write over its input", function()
    local a = new("complex64", { 1, 2, 3, 4 })
    assert.equal(a, a:fft { out = a })
    assert.same({ 10, -2, -2, -2 }, a:real():to_table())
    assert.same({ 0, 2, 0, -2 }, a:imag():to_table())
    assert.same({ 1, 2, 3, 4 }, a:ifft({ out = a }):real():to_table())
  end)

  it("takes an empty batch, and pads an empty signal", function()
    assert.same({ 0, 3 }, new("float32", 0, 4):rfft().shape)
    assert.same({ 0, 6 }, new("complex64", 0, 4):irfft().shape)
    assert.same({ 0, 0 }, new("float32", 0):fft({ length = 2 }):abs():to_table())
  end)

  it("takes pinned and managed arrays", function()
    local a = new("complex64", { 1, 2, 3, 4 })
    assert.array_equal(a:fft(), cuda.pinned_array(a):fft())
    assert.array_equal(a:fft(), cuda.managed_array(a):fft())
  end)

  it("runs one plan on several streams at once", function()
    local a = new(testing.random("complex64", { shape = 1000003 })) -- a prime needs a workspace
    local inputs, streams, spectra = { a, a * 2 }, { cuda.Stream(), cuda.Stream() }, {}
    local wanted = { inputs[1]:fft(), inputs[2]:fft() }
    for i = 1, 8 do
      spectra[i] = streams[i % 2 + 1]:run(a.fft, inputs[i % 2 + 1])
    end
    for i, spectrum in ipairs(spectra) do
      assert.is_true(spectrum:eq(wanted[i % 2 + 1]):all())
    end
  end)

  it("can be captured, even as the library's first use", function()
    support.needs "fft"
    local output = support.run [[
      local a, back = cuda.device_array("float32", 3, 127 * 81)
      local graph = cuda.Stream():capture(function() back = a:rfft():irfft { length = 127 * 81 } end)
      for value = 1, 2 do
        a:fill(value)
        graph:launch()
        print(("%.3f"):format(back[#back]))
      end]]
    assert.equal("1.000\n2.000\n", output)
  end)

  it("of a large prime length can be captured once it has run", function()
    local a, stream, spectrum = new("complex64", 10007), cuda.Stream(), nil
    local function transform()
      spectrum = a:fft()
    end
    refuses({ "length 10007", "do it before" }, stream.capture, stream, transform)
    transform()
    local graph = stream:capture(transform)
    a[1] = 2
    graph:launch()
    assert.near(2, spectrum[5000].re, 1e-4)
  end)

  it("goes past 2^31 elements", function()
    testing.requires { memory = 24 << 30 }
    cuda.scope(function()
      local a = new("float32", (1 << 21) + 1, 1024)
      a[{ -1 }] = 1
      local spectrum = a:rfft():real()
      assert.same({ 0, 1024 }, { spectrum[{ -2, 1 }], spectrum[{ -1, 1 }] })
    end)
    cuda.Device():trim()
  end)
end)
