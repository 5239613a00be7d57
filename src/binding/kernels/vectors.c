#include "binding/kernels/vectors.h"

#include "binding/support/lists.h"

static const char COMPONENT_NAMES[] = "xyzw";

/* Stores the value on top of the stack, and pops it. */
static void take_component(const struct argument *argument, enum dtype dtype, size_t component,
                           char *value) {
  lua_State *L = argument->L;
  if (!to_element(L, -1, dtype, value + component * dtypes[dtype].size)) {
    int index = lua_gettop(L);
    raise_bad_element(
        L, index, dtype,
        lua_pushfstring(L, "%s, component %d", push_label(argument), (int)component + 1));
  }
  lua_pop(L, 1);
}

/* The component that the key at `index` names, or `count`. */
static size_t component_named(lua_State *L, int index, size_t count) {
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != 1)
    return count;
  const char *found = memchr(COMPONENT_NAMES, *lua_tostring(L, index), count);
  return found ? (size_t)(found - COMPONENT_NAMES) : count;
}

/* Returns a bit for each component that the table names. */
static unsigned read_by_name(const struct argument *argument, const struct parameter *parameter,
                             size_t count, char *value) {
  lua_State *L = argument->L;
  unsigned given = 0;
  for (lua_pushnil(L); lua_next(L, argument->index);) {
    size_t component = component_named(L, -2, count);
    if (component == count) {
      const char *key = describe(L, -2);
      REFUSE(argument, "expected a list of %zu components%s, got a table with the key %s", count,
             parameter->takes_complex ? ", or numbers as in { re = 1, im = 2 }" : "", key);
    }
    take_component(argument, parameter->dtype, component, value);
    given |= 1u << component;
  }
  return given;
}

/* A float2 is often no complex number, so a lone number is no value for one. */
static bool read_complex(const struct argument *argument, const struct parameter *parameter,
                         char *value) {
  enum dtype dtype = parameter->dtype == DTYPE_FLOAT32 ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
  return parameter->takes_complex &&
         (parameter->takes_bytes || lua_istable(argument->L, argument->index)) &&
         to_element(argument->L, argument->index, dtype, value);
}

size_t count_items(const struct argument *argument) {
  const char *problem = push_raw_list_problem(argument->L, argument->index);
  if (problem)
    REFUSE(argument, "%s", problem);
  return lua_rawlen(argument->L, argument->index);
}

void read_vector(const struct argument *argument, const struct parameter *parameter, char *value) {
  lua_State *L = argument->L;
  size_t count = parameter->size / dtypes[parameter->dtype].size;
  bool pads = parameter->kind == PARAMETER_DIM3, is_table = lua_istable(L, argument->index);
  size_t listed = is_table && lua_rawlen(L, argument->index) > 0 ? count_items(argument) : 0;
  unsigned named = 0;
  if (listed == 0) {
    if (read_complex(argument, parameter, value) || read_bytes(argument, parameter, value))
      return;
    if (!is_table)
      refuse_type(argument, lua_pushfstring(L, "a list of %d components%s", (int)count,
                                            parameter->takes_complex && parameter->takes_bytes
                                                ? ", or { re = 1, im = 2 }"
                                                : ""));
    named = read_by_name(argument, parameter, count, value);
  }
  if (!named && (listed > count || listed < (pads ? 1 : count)))
    REFUSE(argument, "expected a list of %s%zu components, got %zu", pads ? "1 to " : "", count,
           listed);
  for (size_t i = 0; i < count; i++) {
    if (named >> i & 1)
      continue;
    if (i < listed)
      lua_rawgeti(L, argument->index, (lua_Integer)i + 1);
    else if (pads)
      lua_pushinteger(L, 1);
    else
      REFUSE(argument, "the component '%c' is missing", COMPONENT_NAMES[i]);
    take_component(argument, parameter->dtype, i, value);
  }
}
