#include "binding/lua_kernels/call.h"

#include "binding/kernels/launch.h"
#include "binding/lua_kernels/view_parameter.h"
#include "binding/support/fields.h"

enum kind { KIND_INTEGER, KIND_NUMBER, KIND_BOOLEAN, KIND_ARRAY, KIND_QUEUE, KIND_TABLE };

static const char *const kind_names[] = {"integer", "number", "boolean", "array", "queue", "table"};

/* The shape is compiled into the kernel, and the simulator has no device to refuse it. */
static void check_config(lua_State *L, const char *name, const struct launch_config *config) {
  enum { MOST_THREADS = 1024, MOST_THREADS_IN_Z = 64, MOST_BLOCKS = 16 };
  if (config->shmem_size)
    raise_error(L,
                "%s: a kernel in Lua takes no shmem_size: it gets the memory for its gpu.shared "
                "arrays by itself",
                name);
  if (volume(config->block) > MOST_THREADS || config->block[2] > MOST_THREADS_IN_Z)
    raise_as(L, ERROR_LAUNCH,
             "%s: block of %s threads: a block has at most %d, and at most %d in z", name,
             size_text(config->block).text, MOST_THREADS, MOST_THREADS_IN_Z);
  if (volume(config->cluster) > MOST_BLOCKS)
    raise_as(L, ERROR_LAUNCH, "%s: cluster of %s blocks: a cluster has at most %d", name,
             size_text(config->cluster).text, MOST_BLOCKS);
}

/* An item's place among the arguments. */
struct place {
  lua_State *L;
  struct call *call;
  int position; /* from 1 */
  struct item *item;
};

static const char *push_place(const struct place *place) {
  lua_State *L = place->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const char *label =
      lua_pushfstring(L, "%s: argument %d", place->call->kernel_name, place->position);
  if (!place->item->key_index)
    return label;
  return lua_pushfstring(L, "%s, field %s", label, describe(L, place->item->key_index));
}

#define REFUSE_ITEM(place, format, ...)                                                            \
  raise_error((place)->L, "%s: " format, push_place(place), __VA_ARGS__)

static struct item_type type_of_array(const struct place *place, const struct array *array) {
  if (!array->object.resource)
    REFUSE_ITEM(place, "%s", "this cuda.Array is closed");
  if (dtype_is_complex(array->dtype))
    REFUSE_ITEM(
        place,
        "a kernel in Lua has no complex numbers: a:view(\"%s\") gives the parts of this %s array",
        array->dtype == DTYPE_COMPLEX64 ? "float32" : "float64", dtype_names[array->dtype]);
  if (longest_count(array) > LONGEST_VIEW)
    REFUSE_ITEM(place, TOO_LONG_FORMAT, longest_count(array));
  return (struct item_type){KIND_ARRAY, (uint8_t)array->dtype, (uint8_t)array->rank,
                            array->contiguous, array_is_small(array)};
}

static struct item_type type_of_queue(const struct place *place, const struct object *queue) {
  if (!queue->resource)
    REFUSE_ITEM(place, "%s", "this cuda.WorkQueue is closed");
  if (place->call->has_queue)
    REFUSE_ITEM(place, "%s", "a kernel can take only one work queue");
  place->call->has_queue = true;
  return (struct item_type){.kind = KIND_QUEUE};
}

static _Noreturn void refuse_value(const struct place *place) {
  lua_State *L = place->L;
  int index = place->item->index, type = lua_type(L, index);
  if (type == LUA_TTABLE)
    REFUSE_ITEM(place, "%s",
                "a table argument cannot hold a table: pass that one as an argument of its own");
  if (test_object(L, index, TYPE_TEXTURE) || test_object(L, index, TYPE_SURFACE))
    REFUSE_ITEM(place, "%s",
                "a kernel in Lua cannot use a texture or a surface: write it in CUDA C++, or pass "
                "texture:to_array()");
  bool can_be_constant = type == LUA_TSTRING || type == LUA_TFUNCTION;
  const char *got = describe(L, index);
  REFUSE_ITEM(place, "expected a number, a boolean, an array%s, got %s%s",
              place->item->key_index ? " or a WorkQueue" : ", a WorkQueue or a table of those", got,
              can_be_constant ? " (a kernel can use a function or a dtype's name as an upvalue)"
                              : "");
}

static struct item_type type_of(const struct place *place) {
  lua_State *L = place->L;
  int index = place->item->index, type = lua_type(L, index);
  if (type == LUA_TNUMBER && lua_isinteger(L, index))
    return (struct item_type){.kind = KIND_INTEGER,
                              .is_small = integer_is_small(lua_tointeger(L, index))};
  if (type == LUA_TNUMBER)
    return (struct item_type){.kind = KIND_NUMBER};
  if (type == LUA_TBOOLEAN)
    return (struct item_type){.kind = KIND_BOOLEAN};
  if (type == LUA_TTABLE && !place->item->key_index)
    return (struct item_type){.kind = KIND_TABLE};
  const void *object = test_object(L, index, TYPE_ARRAY);
  if (object)
    return type_of_array(place, object);
  object = test_object(L, index, TYPE_WORK_QUEUE);
  if (!object)
    refuse_value(place);
  return type_of_queue(place, object);
}

static struct item *add_item(lua_State *L, struct call *call, int position, int index,
                             int key_index) {
  if (call->item_count == MOST_ITEMS)
    raise_error(L,
                "%s: argument %d: a kernel takes at most %d arguments and fields in all: put a "
                "long list in an array",
                call->kernel_name, position, MOST_ITEMS);
  struct item *item = &call->items[call->item_count++];
  *item = (struct item){.index = index, .key_index = key_index};
  item->type = type_of(&(struct place){L, call, position, item});
  return item;
}

/* Integers come first, then names by their bytes. */
static bool comes_before(const struct item *a, const struct item *b) {
  if (!a->name != !b->name)
    return !a->name;
  size_t shared = (size_t)(a->number < b->number ? a->number : b->number);
  int order = a->name ? memcmp(a->name, b->name, shared) : 0;
  return order ? order < 0 : a->number < b->number;
}

/* Moves the last field to its place. For a few fields that is much faster than qsort. */
static void sort_in(struct item *first, struct item *last) {
  struct item field = *last;
  for (; last > first && comes_before(&field, last - 1); last--)
    *last = last[-1];
  *last = field;
}

static void add_fields(const struct place *place) {
  lua_State *L = place->L;
  struct item *table = place->item;
  if (luaL_getmetafield(L, table->index, "__index") != LUA_TNIL ||
      luaL_getmetafield(L, table->index, "__len") != LUA_TNIL)
    REFUSE_ITEM(
        place, "%s",
        "a kernel would not see this table's __index or __len: copy the fields to a plain table");
  for (lua_pushnil(L); lua_next(L, table->index); lua_pushvalue(L, -2)) {
    int key = lua_gettop(L) - 1;
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    bool is_named = lua_type(L, key) == LUA_TSTRING;
    if (!is_named && !lua_isinteger(L, key))
      REFUSE_ITEM(place, "expected strings and integers for keys, got %s", describe(L, key));
    struct item *field = add_item(L, place->call, place->position, key + 1, key);
    field->name = is_named ? lua_tostring(L, key) : NULL;
    field->number = is_named ? (lua_Integer)lua_rawlen(L, key) : lua_tointeger(L, key);
    sort_in(table + 1, field);
    table->field_count++;
  }
}

void read_call(lua_State *L, struct call *call, int first, int parameter_count) {
  int count = lua_gettop(L) - first + 1;
  call->config = check_launch_config(L, CONFIG_INDEX, &call->config_storage, true);
  check_config(L, call->kernel_name, call->config);
  check_argument_count(L, call->kernel_name, parameter_count, count);
  call->has_queue = false;
  call->item_count = 0;
  for (int position = 1; position <= count; position++) {
    struct item *item = add_item(L, call, position, first + position - 1, 0);
    if (item->type.kind == KIND_TABLE)
      add_fields(&(struct place){L, call, position, item});
  }
}

/* A key starts with these, and then has each item's type, and a field's key. It has no padding. */
struct key_start {
  uint16_t ordinal, block[3];
  uint8_t cluster[3];
  bool has_small_grid;
};

static void add_to_key(luaL_Buffer *key, const struct item *item) {
  size_t name_length = item->name ? (size_t)item->number : 0;
  char *start = luaL_prepbuffsize(key, sizeof *item + name_length);
  char *end = start;
  *end++ = (char)(item->type.kind << 2 | item->type.is_contiguous << 1 | item->type.is_small);
  if (item->type.kind == KIND_ARRAY) {
    *end++ = (char)item->type.dtype;
    *end++ = (char)item->type.rank;
  }
  if (item->type.kind == KIND_TABLE)
    end = mempcpy(end, &item->field_count, sizeof item->field_count);
  if (item->key_index) {
    *end++ = item->name ? 's' : 'i';
    end = mempcpy(end, &item->number, sizeof item->number);
  }
  if (item->name)
    end = mempcpy(end, item->name, name_length);
  luaL_addsize(key, (size_t)(end - start));
}

/* The key is kept small, since Lua finds a short string without allocating. */
void push_variant_key(lua_State *L, const struct call *call, int ordinal) {
  struct key_start start = {.ordinal = (uint16_t)ordinal,
                            .has_small_grid = grid_is_small(call->config)};
  for (int axis = 0; axis < 3; axis++) {
    start.block[axis] = (uint16_t)call->config->block[axis];
    start.cluster[axis] = (uint8_t)call->config->cluster[axis];
  }
  luaL_Buffer key;
  luaL_buffinit(L, &key);
  luaL_addlstring(&key, (const char *)&start, sizeof start);
  for (int i = 0; i < call->item_count; i++)
    add_to_key(&key, &call->items[i]);
  luaL_pushresult(&key);
}

/* Pushes a cuda.ArgumentType, without a table's fields. */
static void push_type(lua_State *L, const struct item *item) {
  lua_newtable(L);
  set_text(L, "kind", kind_names[item->type.kind]);
  set_boolean(L, "is_small", item->type.is_small);
  if (item->key_index) {
    lua_pushvalue(L, item->key_index);
    lua_setfield(L, -2, "key");
  }
  if (item->type.kind != KIND_ARRAY)
    return;
  set_text(L, "dtype", dtype_names[item->type.dtype]);
  set_integer(L, "rank", item->type.rank);
  set_boolean(L, "is_contiguous", item->type.is_contiguous);
}

void push_variant(lua_State *L, const struct call *call) {
  lua_newtable(L);
  set_size(L, "block", call->config->block);
  set_size(L, "cluster", call->config->cluster);
  set_boolean(L, "has_small_grid", grid_is_small(call->config));
  lua_newtable(L);
  const struct item *item = call->items, *end = item + call->item_count;
  for (int position = 1; item < end; position++, item += 1 + item->field_count) {
    push_type(L, item);
    if (item->type.kind == KIND_TABLE) {
      lua_newtable(L);
      for (int field = 1; field <= item->field_count; field++) {
        push_type(L, item + field);
        lua_rawseti(L, -2, field);
      }
      lua_setfield(L, -2, "fields");
    }
    lua_rawseti(L, -2, position);
  }
  lua_setfield(L, -2, "arguments");
}

int push_spread_arguments(lua_State *L, const struct call *call) {
  int top = lua_gettop(L);
  luaL_checkstack(L, call->item_count + LUA_MINSTACK, NULL);
  for (int i = 0; i < call->item_count; i++)
    if (call->items[i].type.kind != KIND_TABLE)
      lua_pushvalue(L, call->items[i].index);
  return lua_gettop(L) - top;
}
