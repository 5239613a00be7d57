/* The Texture and Surface types. textures/texture.lua checks the options, to name each limit. */
#include "binding/textures/texture.h"

#include "binding/device.h"
#include "binding/streams/current.h"
#include "binding/support/fields.h"
#include "runtime/memory/transfer.h"

/* A texture's user values. The second says why it can have no surface, if it cannot. */
enum { OWN_SURFACE = 1, SURFACE_PROBLEM };

/* These two are in the order of the driver's codes. */
static const char *const filter_names[] = {"nearest", "linear", NULL};
static const char *const address_names[] = {"wrap", "clamp", "mirror", "border", NULL};

static const char *const axis_names[TEXTURE_MOST_AXES] = {"x", "y", "z"};

void get_texture_shape(const struct texture_format *format, struct shape *shape) {
  shape->rank = 0;
  shape->length = (long long)(texture_bytes(format) / dtypes[format->dtype].size);
  for (int axis = format->rank - 1; axis >= 0; axis--)
    shape->extents[shape->rank++] = (long long)format->extents[axis];
  if (format->channels > 1)
    shape->extents[shape->rank++] = format->channels;
}

/* These two read the cuda.TexturePlan on top of the stack. */
static struct texture_format read_format(lua_State *L) {
  struct texture_format format = {.dtype = dtype_field(L, lua_gettop(L), "dtype"),
                                  .rank = (int)integer_field(L, "rank", 1, TEXTURE_MOST_AXES),
                                  .channels = (int)integer_field(L, "channels", 1, 4),
                                  .is_writable = !boolean_field(L, "surface_problem")};
  lua_getfield(L, -1, "extents");
  for (int axis = 0; axis < TEXTURE_MOST_AXES; axis++)
    format.extents[axis] = (size_t)integer_field(L, axis_names[axis], 1, INT32_MAX);
  lua_pop(L, 1);
  return format;
}

static struct sampling read_sampling(lua_State *L) {
  struct sampling sampling = {.filter = (CUfilter_mode)choice_field(L, "filter", filter_names),
                              .normalized = boolean_field(L, "normalized"),
                              .as_float = boolean_field(L, "as_float")};
  lua_getfield(L, -1, "address");
  for (int axis = 0; axis < TEXTURE_MOST_AXES; axis++)
    sampling.address[axis] = (CUaddress_mode)choice_field(L, axis_names[axis], address_names);
  lua_getfield(L, -2, "border");
  size_t size = 0;
  const char *border = luaL_checklstring(L, -1, &size);
  memcpy(sampling.border, border, smaller(size, sizeof sampling.border));
  lua_pop(L, 2);
  return sampling;
}

static int core_texture(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  const struct texture_format format = read_format(L);
  const struct sampling sampling = read_sampling(L);
  struct object *object = push_object(L, TYPE_TEXTURE, sizeof *object, SURFACE_PROBLEM);
  lua_getfield(L, 1, "surface_problem");
  lua_setiuservalue(L, -2, SURFACE_PROBLEM);
  ADOPT_WITH_RETRY(L, object, "Texture", texture_new(current_device(L), &format, &sampling));
  return 1;
}

static const struct texture *own_texture(lua_State *L) { return resolve_self(L, TYPE_TEXTURE); }

static int texture_surface(lua_State *L) {
  own_texture(L);
  check_no_more(L, 1, "surface");
  if (lua_getiuservalue(L, 1, OWN_SURFACE) != LUA_TNIL)
    return 1;
  if (lua_getiuservalue(L, 1, SURFACE_PROBLEM) != LUA_TNIL)
    raise_error(L, "surface: %s", lua_tostring(L, -1));
  struct surface *surface = push_object(L, TYPE_SURFACE, sizeof *surface, 1);
  surface->texture = lua_touserdata(L, 1);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 1, OWN_SURFACE);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtype_names[own_texture(L)->format.dtype]);
  return 1;
}

static int get_own_shape(lua_State *L) {
  struct shape shape;
  get_texture_shape(&own_texture(L)->format, &shape);
  push_shape(L, shape.rank, shape.extents);
  return 1;
}

static int get_channels(lua_State *L) {
  lua_pushinteger(L, own_texture(L)->format.channels);
  return 1;
}

static int get_filter(lua_State *L) {
  lua_pushstring(L, filter_names[own_texture(L)->sampling.filter]);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, own_texture(L)->device->ordinal);
  return 1;
}

static int get_texture(lua_State *L) {
  check_object(L, 1, TYPE_SURFACE, NULL);
  lua_getiuservalue(L, 1, 1);
  return 1;
}

static const char *push_description(lua_State *L, const struct object *object, enum type type) {
  const struct texture *texture = (const struct texture *)object->resource;
  if (!texture || !state_of(L)->runtime)
    return lua_pushfstring(L, "a closed cuda.%s", type_names[type]);
  const struct texture_format *format = &texture->format;
  bool as_float = type == TYPE_TEXTURE && texture->sampling.as_float;
  return lua_pushfstring(L, "a %d-D cuda.%s with %d channel%s of %s%s", format->rank,
                         type_names[type], format->channels, format->channels > 1 ? "s" : "",
                         dtype_names[format->dtype], as_float ? ", read as floats" : "");
}

static const char *describe_texture(lua_State *L, const void *object) {
  return push_description(L, object, TYPE_TEXTURE);
}

static const char *describe_surface(lua_State *L, const void *object) {
  return push_description(L, ((const struct surface *)object)->texture, TYPE_SURFACE);
}

void texture_open(lua_State *L) {
  static const luaL_Reg methods[] = {{"surface", texture_surface}, {NULL, NULL}};
  static const luaL_Reg fields[] = {{"dtype", get_dtype},       {"shape", get_own_shape},
                                    {"channels", get_channels}, {"filter", get_filter},
                                    {"device", get_device},     {NULL, NULL}};
  static const luaL_Reg surface_fields[] = {{"texture", get_texture}, {NULL, NULL}};
  set_functions(L, (luaL_Reg[]){{"texture", core_texture}, {NULL, NULL}});
  define_class(L, &(struct class){TYPE_TEXTURE, methods, fields, .close = object_close,
                                  .describe = describe_texture});
  define_class(
      L, &(struct class){TYPE_SURFACE, .fields = surface_fields, .describe = describe_surface});
}
