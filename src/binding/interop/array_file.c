/* Moving an array's elements to and from an open file, with no string in between. */
#include "binding/arrays/constructors.h"
#include "binding/support/scratch.h"

#include <errno.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define REORDER_CHUNK ((size_t)1 << 20)

/* Faulting in small pages takes longer than reading a cached file. */
static void ask_for_huge_pages(char *memory, size_t size) {
  size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
  if (size >= skipped + HUGE_PAGE)
    madvise(memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void swap_bytes(char *memory, size_t size, size_t width) {
  for (char *element = memory; element < memory + size; element += width)
    if (width == 2)
      *(uint16_t *)element = __builtin_bswap16(*(uint16_t *)element);
    else if (width == 4)
      *(uint32_t *)element = __builtin_bswap32(*(uint32_t *)element);
    else if (width == 8)
      *(uint64_t *)element = __builtin_bswap64(*(uint64_t *)element);
}

/* The file's first index runs fastest. `chunk` has room for REORDER_CHUNK bytes. */
static bool read_column_major(FILE *file, const struct array *array, char *target, char *chunk) {
  size_t width = dtypes[array->dtype].size, strides[MAX_RANK], offset = 0;
  lua_Integer indices[MAX_RANK] = {0};
  size_t stride = width;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= (size_t)array->extents[axis];
  }
  for (size_t left = array_bytes(array), size = 0; left > 0; left -= size) {
    size = smaller(left, REORDER_CHUNK);
    if (fread(chunk, 1, size, file) != size)
      return false;
    for (size_t at = 0; at < size; at += width) {
      memcpy(target + offset, chunk + at, width);
      for (int axis = 0; axis < array->rank; axis++) {
        offset += strides[axis];
        if (++indices[axis] < array->extents[axis])
          break;
        offset -= strides[axis] * (size_t)indices[axis];
        indices[axis] = 0;
      }
    }
  }
  return true;
}

/* (file, dtype, shape, big_endian, column_major) gives a host array, or nil and the cause. */
static int core_read_elements(lua_State *L) {
  enum dtype dtype = check_dtype(L, 2);
  bool big_endian = lua_toboolean(L, 4), column_major = lua_toboolean(L, 5);
  struct shape shape;
  check_shape_list(L, 3, &shape, 0);
  finish_shape(L, &shape, dtype);
  char *chunk = column_major && shape.rank > 1 ? push_scratch(L, REORDER_CHUNK) : NULL;
  const struct array *array = push_new_array(L, MEMORY_HOST, dtype, &shape, false);
  FILE *file = check_file(L, 1);
  struct span span = resolve_contiguous(L, array, "load_npy");
  char *target = span_address(&span);
  ask_for_huge_pages(target, span.size);
  if (chunk ? !read_column_major(file, array, target, chunk)
            : fread(target, 1, span.size, file) != span.size) {
    const char *cause = ferror(file) ? strerror(errno) : "the file is truncated";
    lua_pushnil(L);
    lua_pushstring(L, cause);
    return 2;
  }
  if (big_endian)
    swap_bytes(target, span.size, dtypes[dtype].size >> dtype_is_complex(dtype));
  return 1;
}

/* (file, contiguous array that the host can address) gives true, or nil and the cause. */
static int core_write_elements(lua_State *L) {
  const struct array *array = check_array(L, 2, "save_npy");
  luaL_argcheck(L, resolve_array(L, array)->kind != MEMORY_DEVICE, 2, "a device array");
  await_array(L, array, false, "save_npy");
  struct span span = resolve_contiguous(L, array, "save_npy");
  FILE *file = check_file(L, 1);
  return luaL_fileresult(
      L, span.size == 0 || fwrite(span_address(&span), 1, span.size, file) == span.size, NULL);
}

void array_file_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"read_elements", core_read_elements}, {"write_elements", core_write_elements}, {NULL, NULL}};
  set_functions(L, functions);
}
