/* The loops over pixels, and the calls to libpng and the terminal, for lua/cuda/pictures/. */
#include "binding/arrays/constructors.h"
#include "cuda/png.h"
#include "elements/pixels.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WHAT "picture"

/* A real array that the host can read now, with two axes or with 3 or 4 channels on a third. */
static const struct array *check_picture(lua_State *L, int index) {
  const struct array *array = check_array(L, index, WHAT);
  bool has_channels = array->rank == 3 && (array->extents[2] == 3 || array->extents[2] == 4);
  luaL_argcheck(L, array->rank == 2 || has_channels, index, "not the shape of a picture");
  luaL_argcheck(L, !dtype_is_complex(array->dtype), index, "a complex array");
  luaL_argcheck(L, resolve_array(L, array)->kind != MEMORY_DEVICE, index, "a device array");
  await_array(L, array, false, WHAT);
  return array;
}

static const uint8_t *check_bytes(lua_State *L, int index, size_t count) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, index, &size);
  luaL_argcheck(L, size == count, index, "the wrong number of bytes");
  return (const uint8_t *)bytes;
}

/* (view with two axes) gives the fields of its struct summary. */
static int core_summarize(lua_State *L) {
  const struct array *array = check_picture(L, 1);
  luaL_argcheck(L, array->rank == 2, 1, "it has channels");
  struct view view;
  resolve_view(L, array, &view);
  struct summary summary = summarize(view.dtype, span_address(&view.origin), &view.layout);
  lua_pushnumber(L, summary.finite.low);
  lua_pushnumber(L, summary.finite.high);
  lua_pushnumber(L, summary.mean);
  lua_pushinteger(L, summary.non_finite);
  return 4;
}

/* (contiguous picture, low, high, colour of NaN) gives a uint8 host array of the same shape. With
   no channels, it holds places in a palette. */
static int core_to_pixels(lua_State *L) {
  struct range range = {luaL_checknumber(L, 2), luaL_checknumber(L, 3)};
  const uint8_t *nan_color = check_bytes(L, 4, 4);
  struct shape shape;
  get_shape(check_array(L, 1, WHAT), &shape);
  const struct array *result = push_new_array(L, MEMORY_HOST, DTYPE_UINT8, &shape, false);
  const struct array *array = check_picture(L, 1);
  struct span source = resolve_contiguous(L, array, WHAT);
  struct span target = resolve_contiguous(L, result, WHAT);
  uint8_t *bytes = (uint8_t *)span_address(&target);
  if (shape.rank == 2)
    index_colors(array->dtype, span_address(&source), target.size, range, bytes);
  else
    scale_channels(array->dtype, span_address(&source), target.size, (size_t)shape.extents[2],
                   range, nan_color, bytes);
  return 1;
}

/* Gives true, or nil and the cause. */
static int core_open_png(lua_State *L) {
  struct library library;
  if (!png_open(&library))
    return return_failure(L, library.problem);
  lua_pushboolean(L, true);
  return 1;
}

/* (file, contiguous uint8 picture, palette or nil) gives true, or nil and the cause. */
static int core_write_png(lua_State *L) {
  struct library library;
  if (!png_open(&library))
    return return_failure(L, library.problem);
  const uint8_t *palette =
      lua_isnoneornil(L, 3) ? NULL : check_bytes(L, 3, (size_t)3 * PNG_PALETTE_COLORS);
  const struct array *array = check_picture(L, 2);
  luaL_argcheck(L, array->dtype == DTYPE_UINT8 && array->length <= INT32_MAX, 2, "not pixels");
  struct span span = resolve_contiguous(L, array, WHAT);
  struct png_pixels pixels = {.bytes = (const uint8_t *)span_address(&span),
                              .width = (uint32_t)array->extents[1],
                              .height = (uint32_t)array->extents[0],
                              .channels = array->rank == 2 ? 1 : (int)array->extents[2],
                              .palette = palette};
  FILE *file = check_file(L, 1);
  char message[PNG_MESSAGE_SIZE];
  if (!png_write(file, &pixels, message))
    return return_failure(L, ferror(file) ? strerror(errno) : message);
  lua_pushboolean(L, true);
  return 1;
}

/* Gives standard output's columns and lines, which are 0 if unknown, or nothing if it is no
   terminal. */
static int core_terminal_size(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
    return 0;
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

void pictures_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"summarize", core_summarize},         {"to_pixels", core_to_pixels},
      {"open_png", core_open_png},           {"write_png", core_write_png},
      {"terminal_size", core_terminal_size}, {NULL, NULL}};
  set_functions(L, functions);
}
