/* The TensorMap type. kernels/tensor_map.lua checks the tiling first, to name each limit. */
#include "runtime/kernels/tensor_map.h"

#include "binding/arrays/array.h"

struct tensor_map {
  struct object object;
  lua_Integer box_bytes;
};

static uint32_t list_item(lua_State *L, int list, uint32_t position) {
  lua_geti(L, list, position);
  uint32_t value = (uint32_t)check_integer(L, -1, "TensorMap", 1, 256);
  lua_pop(L, 1);
  return value;
}

/* The driver checks even the stride of an axis of one, so that gets the least that it allows. */
static void set_byte_strides(struct tiling *tiling, const struct array *array) {
  cuuint64_t size = dtypes[array->dtype].size, stride = size;
  for (uint32_t axis = 1; axis < tiling->rank; axis++) {
    if (tiling->extents[axis] > 1)
      stride = (cuuint64_t)array_strides(array)[tiling->rank - axis - 1] * size;
    else
      stride = (stride * tiling->extents[axis - 1] + 15) / 16 * 16;
    tiling->byte_strides[axis - 1] = stride;
  }
}

static struct packed *try_map(lua_State *L, const struct array *array,
                              const struct tiling *tiling) {
  struct span memory = resolve_origin(L, array);
  return tensor_map_new(&memory, tiling);
}

/* (array, box, element strides, then the driver's codes for swizzle, promotion and fill) */
static int core_tensor_map(lua_State *L) {
  const struct array *array = check_array(L, 1, "TensorMap");
  luaL_argcheck(L, array->rank >= 1 && array->rank <= TENSOR_MAP_MAX_RANK, 1, "bad rank");
  struct tiling tiling = {.type = dtypes[array->dtype].tensor_map_type,
                          .rank = (uint32_t)array->rank,
                          .swizzle = check_integer(L, 4, "swizzle", 0, 3),
                          .l2_promotion = check_integer(L, 5, "l2_promotion", 0, 3),
                          .oob_fill = check_integer(L, 6, "oob_fill", 0, 1)};
  struct tensor_map *map = push_object(L, TYPE_TENSOR_MAP, sizeof *map, 0);
  map->box_bytes = (lua_Integer)dtypes[array->dtype].size;
  for (uint32_t axis = 0; axis < tiling.rank; axis++) {
    uint32_t box = list_item(L, 2, tiling.rank - axis), step = list_item(L, 3, tiling.rank - axis);
    tiling.extents[axis] = (cuuint64_t)array->extents[tiling.rank - axis - 1];
    tiling.box[axis] = box;
    tiling.element_strides[axis] = step;
    map->box_bytes *= (box + step - 1) / step;
  }
  set_byte_strides(&tiling, array);
  ADOPT_WITH_RETRY(L, map, "TensorMap", try_map(L, array, &tiling));
  return 1;
}

static int get_box_bytes(lua_State *L) {
  resolve_self(L, TYPE_TENSOR_MAP);
  lua_pushinteger(L, ((const struct tensor_map *)lua_touserdata(L, 1))->box_bytes);
  return 1;
}

void tensor_map_open(lua_State *L) {
  static const luaL_Reg fields[] = {{"box_bytes", get_box_bytes}, {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"tensor_map", core_tensor_map}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_TENSOR_MAP, .fields = fields, .close = object_close});
}
