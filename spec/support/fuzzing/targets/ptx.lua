local programs = require "spec.support.fuzzing.programs"

return {
  {
    bytes = programs.compiled().ptx,
    rounds = 500,
    extension = "ptx",
    is_text = true,
    -- stylua: ignore
    words = {
      "(", ")", "{", "}", "[", "]", ";", ",", '"', "//", "/*", "\n", " ", "%rd1", ".entry a ",
      ".param ", ".param .b8 a[", ".align 1 ", ".reqntid 1, 2", ".pragma ", "mov.b64 ", "ld.param.b0 ",
    },
    try = programs.inspect,
    causes = programs.CAUSES,
  },
}
