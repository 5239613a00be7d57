local cuda = require "cuda"
local files = require "cuda.support.files"
local named = require "spec.support.named_files"
local support = require "spec.support"
local system = require("cuda.core").system
local refuses = support.refuses

local function file_of(header, data)
  return string.pack("<s8", header) .. (data or "")
end

local function tensor(name, dtype, shape, first, after)
  local text = '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s,%s]}'
  return text:format(name, dtype, shape, first, after)
end

local function with(data, ...)
  return file_of("{" .. table.concat({ ... }, ",") .. "}", data)
end

local A, B = tensor("a", "I16", "2,1", 0, 4), tensor("b", "U8", "", 4, 5)
local GOOD = with("\1\0\2\0\3", B, '"__metadata__":{"k":"v"}', A)
local METADATA = { format = "pt", ['a "b"'] = "é\\/😀" }

describe("safetensors", function()
  for _, case in ipairs {
    { "", "numpy", 13, { "bfloat16", "float8", "complex128" } },
    { "#gpu ", "torch", 16, { "complex128" } },
  } do
    local tag, framework, dtype_count, lacking = table.unpack(case)
    local modules = "safetensors." .. framework

    it(tag .. "reads what " .. modules .. " writes", function()
      support.needs_module "cjson"
      local folder <close> = support.folder()
      local path = folder.path .. "/a"
      local expected = named.python(modules, "write", framework, path)
      assert.equal(2 + 5 * dtype_count, #expected)
      for _, kind in ipairs(tag == "" and { "host" } or named.KINDS) do
        assert.same(expected, named.describe(cuda.load_safetensors(path, { kind = kind })))
      end
    end)

    it(tag .. "writes what " .. modules .. " reads", function()
      support.needs_module "cjson"
      local folder <close> = support.folder()
      local path = folder.path .. "/a"
      local arrays = named.samples(tag == "" and "host" or "device", table.unpack(lacking))
      cuda.save_safetensors(path, arrays, { metadata = METADATA })
      local lines = named.python(modules, "describe", framework, path)
      assert.same(named.describe(arrays, METADATA), lines)
    end)
  end

  for _, kind in ipairs(named.KINDS) do
    it(named.tag(kind) .. "carries " .. kind .. " arrays and views of every dtype", function()
      support.needs_module "cjson"
      local folder <close> = support.folder()
      local path, arrays = folder.path .. "/a", named.samples(kind, "complex128")
      cuda.save_safetensors(path, arrays)
      local loaded, metadata = cuda.load_safetensors(path, { kind = kind })
      assert.same(named.describe(arrays), named.describe(loaded, metadata))
      assert.equal(kind, loaded["int8.view"].kind)
    end)
  end

  it("writes wide dtypes first, after a header that keeps them aligned", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    cuda.save_safetensors(folder.path .. "/a", {
      a = cuda.host_array("float8_e4m3", { 1 }),
      b = cuda.host_array("float8_e5m2", { 1 }),
      c = cuda.host_array("bfloat16", { 1 }),
    })
    local header = ("{%s,%s,%s}"):format(
      tensor("c", "BF16", 1, 0, 2),
      tensor("a", "F8_E4M3", 1, 2, 3),
      tensor("b", "F8_E5M2", 1, 3, 4)
    )
    local expected = file_of(header .. (" "):rep(-#header % 8), "\x80\x3f\x38\x3c")
    assert.equal(expected, files.read(folder.path .. "/a"))
  end)

  it("loads only the names asked for, even beside a dtype that we lack", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local path = folder:write("a", with("\1\0\2\0\3", A, tensor("scales", "F8_E8M0", 1, 4, 5)))
    refuses({ "'scales': the dtype 'F8_E8M0' is not supported" }, cuda.load_safetensors, path)
    local chosen = cuda.load_safetensors(path, { names = { "a", "a" } })
    assert.same({ "a|int16|2,1|01000200" }, named.describe(chosen))
    assert.same({}, (cuda.load_safetensors(path, { names = {} })))
    local misspelt = { names = { "scale" } }
    refuses({ "no array is named 'scale'", "'scales'" }, cuda.load_safetensors, path, misspelt)
    refuses("unknown value 'gpu'", cuda.load_safetensors, path, { kind = "gpu" })
  end)

  it("reads headers as other writers spell them", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local header = ' {\n"\\u00e9\\\\" : { "shape": [], "data_offsets": [0, 1], "x": ["\\"", "y"], '
      .. '"dtype": "U8" }, "__metadata__": null }\n'
      .. (" "):rep(1 << 20)
    local path = folder:write("a", file_of(header, "\7"))
    assert.same({ "é\\|uint8||07" }, named.describe(cuda.load_safetensors(path)))
    assert.same({ {}, {} }, { cuda.load_safetensors(folder:write("a", with "")) })
  end)

  it("refuses a file cut at any byte", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    for length = 1, #GOOD - 1 do
      refuses("truncated", cuda.load_safetensors, folder:write("a", GOOD:sub(1, length)))
    end
  end)

  it("names what is wrong with a file", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local huge = 1 << 50
    for _, case in ipairs {
      { "'a' and 'b' overlap", with("1234", A, tensor("b", "U8", 1, 3, 4)) },
      { "'a' and 'b' overlap", with("1234", A, tensor("b", "U8", 0, 2, 2)) },
      { "a gap of 2 bytes before 'b'", with("1234567", A, tensor("b", "U8", 1, 6, 7)) },
      { "3 bytes follow the last tensor", with("1234567", A) },
      { "takes 6 bytes, but data_offsets spans 4", with("1234", tensor("a", "I16", 3, 0, 4)) },
      { "its data needs " .. huge, with("", tensor("a", "U8", huge, 0, huge)) },
      { "overflows", with("", tensor("a", "U8", huge .. ",0," .. huge, 0, 0)) },
      { "65 dimensions", with("1", tensor("a", "U8", ("1,"):rep(64) .. 1, 0, 1)) },
      { "'a': the shape is not", with("", tensor("a", "U8", -1, 0, 0)) },
      { "'a': the shape is not", with("1", tensor("a", "U8", 1.5, 0, 1)) },
      { "'a': the shape is not", with("", tensor("a", "U8", "0,9007199254740993", 0, 0)) },
      { "'a': the shape is not", with("1", (tensor("a", "U8", "", 0, 1):gsub("%[%]", '{"n":1}'))) },
      { "'a': data_offsets is not", with("", tensor("a", "U8", 0, 1, 0)) },
      { "'a?': expected an object", with("", '"a\\u001b":1') },
      { "the name 'a' twice", with("1234", A, A) },
      { "the name 'a' twice", with("1234", A, tensor("\\u0061", "F32", 1, 0, 4)) },
      { "the name 'k' twice", with("", '"__metadata__":{"k":"1","k":"2"}') },
      { "the name 'dtype' twice", with("1234", (A:gsub("{", '{"dtype":"\\"}",'))) },
      { "the value of 'k' in __metadata__", with("", '"__metadata__":{"k":1}') },
      { "__metadata__ is not an object", with("", '"__metadata__":["k"]') },
      { "not valid JSON", with("", '"a":') },
      { "not valid JSON", with("", '"a":' .. ("["):rep(100000)) },
      { "not a JSON object", file_of " []" },
      { "not UTF-8", with("", '"\xff":1') },
      { "100000001 bytes, and the limit is 100000000", string.pack("<I8", 100000001) .. "{}" },
      { "an empty file", "" },
      { "a Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:53aa\n" },
      { "an HTML page", "\n<!doctype html>\n<html>" },
      { "a pickle", "\x80\2\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19." },
      { "a PyTorch checkpoint", "PK\3\4\0\0\8\8" .. ("\0"):rep(22) .. "model/data.pkl" },
      { "use cuda.load_npy", "\x93NUMPY\1\0v\0{'descr'" },
    } do
      local path = folder:write("a", case[2])
      refuses({ path, case[1] }, cuda.load_safetensors, path)
    end
    refuses("use cuda.load_safetensors", cuda.load_npy, folder:write("a", GOOD))
  end)

  it("names the tensor that memory cannot hold", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local size = 1 << 43
    local path = folder:write("a", with("1234", A, tensor("big", "U8", size, 4, 4 + size)))
    support.succeeds { "truncate", "--size=+" .. size, path }
    local _, problem = pcall(cuda.load_safetensors, path)
    support.contains(problem, ("%s: 'big': cannot allocate %d bytes"):format(path, size))
    assert.equal("out_of_memory", cuda.error_kind(problem))
  end)

  it("takes many tensors in its stride", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local arrays, numbers = {}, cuda.host_array("int32", 20000)
    for i = 1, #numbers do
      numbers[i], arrays["t" .. i] = i, numbers:slice(i, i)
    end
    cuda.save_safetensors(folder.path .. "/a", arrays)
    local loaded = cuda.load_safetensors(folder.path .. "/a")
    for i = 1, #numbers do
      assert(loaded["t" .. i][1] == i)
    end
  end)

  it("refuses what the format cannot hold, and keeps the old file", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local path, one = folder:write("a", GOOD), cuda.host_array("int8", 1)
    local save, wide = cuda.save_safetensors, cuda.host_array("complex128", 1)
    refuses("arrays.z: safetensors has no complex128", save, path, { z = wide })
    refuses("arrays.a: expected a cuda.Array", save, path, { a = { 1 } })
    local closed = one:clone()
    closed:close()
    refuses("arrays.b: this cuda.Array is closed", save, path, { a = one, b = closed })
    local vast = cuda.host_array("int8", 0, 1 << 53)
    refuses(
      "arrays.v: the shape {0, 9007199254740992} has an extent above",
      save,
      path,
      { v = vast }
    )
    refuses("names for keys", save, path, { one })
    refuses("not UTF-8", save, path, { ["\xff"] = one })
    refuses("keeps the name __metadata__", save, path, { __metadata__ = one })
    refuses("metadata.step: expected a string", save, path, {}, { metadata = { step = 1 } })
    assert.equal(GOOD, files.read(path))
    assert.same({ "a" }, system.list(folder.path))
  end)

  it("saves and loads an empty array with the largest extent", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local path, largest = folder.path .. "/a", (1 << 53) - 1
    cuda.save_safetensors(path, { a = cuda.host_array("int8", 0, largest) })
    assert.equal(largest, cuda.load_safetensors(path).a.shape[2])
  end)

  it("neither heeds nor changes the program's settings of lua-cjson", function()
    support.needs_module "cjson"
    local folder <close> = support.folder()
    local source = [[require("cjson").decode_max_depth(1)
      print(cuda.load_safetensors(%q).b:get(), require("cjson").decode_max_depth())]]
    assert.matches("^3\t1", (support.run(source:format(folder:write("a", GOOD)))))
  end)
end)

describe("safetensors without lua-cjson", function()
  it("names the package", function()
    local folder <close> = support.folder()
    local source = [[package.cpath = ""
      print(select(2, pcall(cuda.load_safetensors, %q)))]]
    local output = support.run(source:format(folder:write("a", GOOD)))
    support.contains(output, "load_safetensors needs lua-cjson", "apt install lua-cjson")
  end)
end)
