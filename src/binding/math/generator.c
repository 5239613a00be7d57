/* The Random type, and its numbers for host arrays. Its methods are in math/creation/random.lua. */
#include "binding/arrays/array.h"
#include "include/lua_cuda/internal/philox.h"

struct generator {
  lua_Integer seed;
  lua_Unsigned blocks_used;
  enum memory_kind kind;
};

static int core_generator(lua_State *L) {
  lua_Integer seed = luaL_checkinteger(L, 1);
  enum memory_kind kind = check_name(L, 2, "Random: kind", memory_kind_names);
  struct generator *generator = push_object(L, TYPE_RANDOM, sizeof *generator, 0);
  *generator = (struct generator){.seed = seed, .kind = kind};
  return 1;
}

static struct generator *check_generator(lua_State *L) {
  return check_object(L, 1, TYPE_RANDOM, NULL);
}

static int get_seed(lua_State *L) {
  lua_pushinteger(L, check_generator(L)->seed);
  return 1;
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, memory_kind_names[check_generator(L)->kind]);
  return 1;
}

static int core_reserve_blocks(lua_State *L) {
  struct generator *generator = check_generator(L);
  lua_pushinteger(L, (lua_Integer)generator->blocks_used);
  generator->blocks_used += (lua_Unsigned)luaL_checkinteger(L, 2);
  return 1;
}

static double draw_float(struct random_block block, int place, enum dtype dtype, bool is_normal) {
  if (dtype == DTYPE_FLOAT64)
    return is_normal ? normal_double(block, place) : uniform_double(block, place);
  return is_normal ? normal_float(block, place)
                   : uniform_float(block, place, dtypes[dtype].precision);
}

static int core_draw(lua_State *L) {
  bool is_normal = lua_toboolean(L, 1);
  int per_block = (int)check_integer(L, 2, "draw", 1, 4);
  const struct array *array = check_array(L, 3, "draw");
  lua_Unsigned seed = (lua_Unsigned)lua_tointeger(L, 4), number = (lua_Unsigned)lua_tointeger(L, 5);
  lua_Unsigned low = (lua_Unsigned)lua_tointeger(L, 6), high = (lua_Unsigned)lua_tointeger(L, 7);
  struct span span = resolve_contiguous(L, array, "draw");
  char *element = span_address(&span);
  struct random_block block = {{0}};
  for (lua_Integer i = 0; i < array->length; i++, element += dtypes[array->dtype].size) {
    int place = (int)(i % per_block);
    if (place == 0)
      block = philox(seed, number++);
    if (dtype_is_float(array->dtype))
      store_float(array->dtype, draw_float(block, place, array->dtype, is_normal), element);
    else
      store_integer(array->dtype, (int64_t)uniform_integer(block, low, high), element);
  }
  return 0;
}

void generator_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"generator", core_generator},
                                       {"reserve_blocks", core_reserve_blocks},
                                       {"draw", core_draw},
                                       {NULL, NULL}};
  static const luaL_Reg fields[] = {{"seed", get_seed}, {"kind", get_kind}, {NULL, NULL}};
  set_functions(L, functions);
  define_class(L, &(struct class){TYPE_RANDOM, .fields = fields});
}
