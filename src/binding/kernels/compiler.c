/* NVRTC and nvJitLink, as thinly as they can be bound: the policy is in lua/cuda/compiler. */
#include "binding/support/check.h"
#include "binding/support/fields.h"
#include "binding/support/guard.h"
#include "binding/support/lists.h"
#include "cuda/toolkit.h"

#include <errno.h>
#include <string.h>

struct compilation {
  struct guard guard; /* holds the nvrtcProgram */
  struct nvrtc_functions nvrtc;
};

struct linkage {
  struct guard guard; /* holds the linker */
  struct jitlink_functions jitlink;
};

static void destroy_compilation(struct guard *guard) {
  nvrtcProgram program = guard->pointer;
  ((struct compilation *)guard)->nvrtc.DestroyProgram(&program);
}

static void destroy_linkage(struct guard *guard) {
  ((struct linkage *)guard)->jitlink.Destroy(&guard->pointer);
}

/* The library's path is the first argument. */
static struct library load_library(lua_State *L, const char *title,
                                   const struct entry_point *entries, void *functions) {
  struct library library;
  if (!library_open(&library, check_text(L, 1, "path")) ||
      !library_bind(&library, entries, functions))
    raise_as(L, ERROR_OTHER, "cannot load %s: %s", title, library.problem);
  return library;
}

static void check_nvrtc(lua_State *L, const struct nvrtc_functions *nvrtc, nvrtcResult result) {
  if (result != NVRTC_SUCCESS)
    raise_as(L, ERROR_OTHER, "NVRTC failed: %s", nvrtc->GetErrorString(result));
}

/* Makes a library that NVRTC opens by name available from a folder the loader does not search. */
static int core_preload(lua_State *L) {
  load_library(L, "a toolkit library", &(struct entry_point){0}, NULL);
  return 0;
}

/* (library, purpose) */
static int core_library_copy(lua_State *L) {
  const char *purpose = check_text(L, 2, "purpose");
  /* Loaded first, so that others who ask for the library by its bare name never get the copy. */
  struct library original = load_library(L, "a toolkit library", &(struct entry_point){0}, NULL);
  const char *path = toolkit_copy(original.path, purpose);
  if (!path)
    raise_as(L, ERROR_OTHER, "cannot copy %s into memory for a build with %s: %s", original.path,
             purpose, strerror(errno));
  lua_pushstring(L, path);
  return 1;
}

/* (library, bytes) */
static int core_nvrtc_reserve_heap(lua_State *L) {
  struct library nvrtc = load_library(L, "NVRTC", &(struct entry_point){0}, NULL);
  toolkit_reserve_heap(&nvrtc, (size_t)luaL_checkinteger(L, 2));
  return 0;
}

/* Returns the major and minor version, and the architectures that it can compile for. */
static int core_nvrtc_info(lua_State *L) {
  struct nvrtc_functions nvrtc;
  load_library(L, "NVRTC", nvrtc_entry_points, &nvrtc);
  int major = 0, minor = 0, count = 0;
  check_nvrtc(L, &nvrtc, nvrtc.Version(&major, &minor));
  check_nvrtc(L, &nvrtc, nvrtc.GetNumSupportedArchs(&count));
  int *archs = lua_newuserdatauv(L, (size_t)count * sizeof *archs, 0);
  check_nvrtc(L, &nvrtc, nvrtc.GetSupportedArchs(archs));
  lua_pushinteger(L, major);
  lua_pushinteger(L, minor);
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, archs[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 3;
}

/* A log has a NUL after each tool's part of it. Returns the size that is left. */
static size_t remove_nuls(char *text, size_t size) {
  size_t kept = 0;
  for (size_t i = 0; i < size; i++)
    if (text[i] != '\0')
      text[kept++] = text[i];
  return kept;
}

/* Sets a field of the table on top of the stack, unless the output is empty. */
#define SET_OUTPUT(L, field, is_text, handle, get_size, get)                                       \
  do {                                                                                             \
    size_t size = 0;                                                                               \
    luaL_Buffer buffer;                                                                            \
    if ((get_size)(handle, &size) == 0 && size > (is_text)) {                                      \
      char *bytes = memset(luaL_buffinitsize(L, &buffer, size + 1), 0, size);                      \
      size = (get)(handle, bytes) == 0 ? size : 0;                                                 \
      luaL_pushresultsize(&buffer, (is_text) ? remove_nuls(bytes, size) : size);                   \
      lua_setfield(L, -2, field);                                                                  \
    }                                                                                              \
  } while (0)

static void set_compiled(lua_State *L, const struct nvrtc_functions *nvrtc, nvrtcProgram program,
                         const char **expressions, int count) {
  SET_OUTPUT(L, "ptx", true, program, nvrtc->GetPTXSize, nvrtc->GetPTX);
  SET_OUTPUT(L, "cubin", false, program, nvrtc->GetCUBINSize, nvrtc->GetCUBIN);
  SET_OUTPUT(L, "ltoir", false, program, nvrtc->GetLTOIRSize, nvrtc->GetLTOIR);
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    const char *lowered = NULL;
    check_nvrtc(L, nvrtc, nvrtc->GetLoweredName(program, expressions[i], &lowered));
    lua_pushstring(L, lowered);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "lowered");
}

/* (library, source, name, flags, header names, header texts, name expressions) */
static int core_nvrtc_compile(lua_State *L) {
  const char *source = check_text(L, 2, "source"), *name = check_text(L, 3, "name");
  int flag_count = 0, header_count = 0, text_count = 0, expression_count = 0;
  const char **flags = push_texts(L, 4, "flags", &flag_count);
  const char **header_names = push_texts(L, 5, "headers", &header_count);
  const char **header_texts = push_texts(L, 6, "headers", &text_count);
  const char **expressions = push_texts(L, 7, "name_expressions", &expression_count);
  luaL_argcheck(L, header_count == text_count, 6, "one text for each name");
  struct compilation *compilation = push_guard(L, sizeof *compilation, destroy_compilation);
  struct nvrtc_functions *nvrtc = &compilation->nvrtc;
  load_library(L, "NVRTC", nvrtc_entry_points, nvrtc);
  nvrtcProgram program = NULL;
  check_nvrtc(
      L, nvrtc,
      nvrtc->CreateProgram(&program, source, name, header_count, header_texts, header_names));
  compilation->guard.pointer = program;
  for (int i = 0; i < expression_count; i++)
    check_nvrtc(L, nvrtc, nvrtc->AddNameExpression(program, expressions[i]));
  nvrtcResult result = nvrtc->CompileProgram(program, flag_count, flags);

  lua_newtable(L);
  SET_OUTPUT(L, "log", true, program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog);
  if (result == NVRTC_SUCCESS) {
    set_compiled(L, nvrtc, program, expressions, expression_count);
  } else {
    set_text(L, "failure", nvrtc->GetErrorString(result));
  }
  release_guard(&compilation->guard);
  return 1;
}

static int add_inputs(lua_State *L, int list, const struct linkage *linkage) {
  int result = 0, top = lua_gettop(L);
  for (lua_Integer i = 1; result == 0 && lua_geti(L, list, i) == LUA_TTABLE; i++) {
    lua_getfield(L, top + 1, "type");
    lua_getfield(L, top + 1, "bytes");
    lua_getfield(L, top + 1, "name");
    size_t size = 0;
    const char *bytes = luaL_checklstring(L, -2, &size);
    result = linkage->jitlink.AddData(linkage->guard.pointer, (int)luaL_checkinteger(L, -3), bytes,
                                      size, luaL_checkstring(L, -1));
    lua_settop(L, top);
  }
  lua_settop(L, top);
  return result;
}

/* (library, flags, a list of { type, bytes, name }) */
static int core_jitlink(lua_State *L) {
  int flag_count = 0;
  const char **flags = push_texts(L, 2, "flags", &flag_count);
  struct linkage *linkage = push_guard(L, sizeof *linkage, destroy_linkage);
  struct jitlink_functions *jitlink = &linkage->jitlink;
  load_library(L, "nvJitLink", jitlink_entry_points, jitlink);
  int result = jitlink->Create(&linkage->guard.pointer, (uint32_t)flag_count, flags);
  void *linker = linkage->guard.pointer;
  if (result == 0)
    result = add_inputs(L, 3, linkage);
  if (result == 0)
    result = jitlink->Complete(linker);

  lua_newtable(L);
  set_integer(L, "result", result);
  if (linker) {
    SET_OUTPUT(L, "errors", true, linker, jitlink->GetErrorLogSize, jitlink->GetErrorLog);
    SET_OUTPUT(L, "log", true, linker, jitlink->GetInfoLogSize, jitlink->GetInfoLog);
  }
  if (result == 0)
    SET_OUTPUT(L, "cubin", false, linker, jitlink->GetLinkedCubinSize, jitlink->GetLinkedCubin);
  release_guard(&linkage->guard);
  return 1;
}

void compiler_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"preload", core_preload},
                                       {"library_copy", core_library_copy},
                                       {"nvrtc_reserve_heap", core_nvrtc_reserve_heap},
                                       {"nvrtc_info", core_nvrtc_info},
                                       {"nvrtc_compile", core_nvrtc_compile},
                                       {"jitlink", core_jitlink},
                                       {NULL, NULL}};
  set_functions(L, functions);
#ifdef BUILD_TOOLKIT
  lua_pushliteral(L, BUILD_TOOLKIT);
  lua_setfield(L, -2, "build_toolkit");
#endif
}
