/* Moving an array's elements to and from an open file, with no string in between. A method that the
   file makes fail gives nil and the cause. */
#include "binding/arrays/constructors.h"
#include "binding/support/scratch.h"
#include "runtime/files/reader.h"
#include "runtime/files/writer.h"

#include <sys/mman.h>

#define READER "cuda.FileReader"
#define WRITER "cuda.FileWriter"
#define HUGE_PAGE ((size_t)2 << 20)

static const char *const packing_names[] = {
    [PACKING_PLAIN] = "plain", [PACKING_STORED] = "stored", [PACKING_DEFLATED] = "deflated", NULL};

/* Pushes a zeroed object that keeps the file of argument 1. */
static void *push_holder(lua_State *L, const char *name, size_t size, const luaL_Reg *members) {
  check_file(L, 1);
  void *holder = memset(lua_newuserdatauv(L, size, 1), 0, size);
  if (luaL_newmetatable(L, name)) {
    set_functions(L, members);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
  }
  lua_setmetatable(L, -2);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return holder;
}

static FILE *held_file(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  FILE *file = check_file(L, lua_gettop(L));
  lua_pop(L, 1);
  return file;
}

static struct file_reader *check_reader(lua_State *L) {
  struct file_reader *reader = luaL_checkudata(L, 1, READER);
  reader->descriptor = fileno(held_file(L));
  reader->problem = NULL;
  return reader;
}

static struct file_writer *check_writer(lua_State *L) {
  struct file_writer *writer = luaL_checkudata(L, 1, WRITER);
  writer->file = held_file(L);
  writer->problem = NULL;
  return writer;
}

/* Returns the value on top of the stack, unless there is a problem. */
static int return_unless(lua_State *L, const char *problem) {
  return problem ? return_failure(L, problem) : 1;
}

static int return_true_unless(lua_State *L, const char *problem) {
  lua_pushboolean(L, true);
  return return_unless(L, problem);
}

static int file_reader_begin(lua_State *L) {
  struct file_reader *reader = check_reader(L);
  reader_begin(reader, (uint64_t)luaL_checkinteger(L, 2), (uint64_t)luaL_checkinteger(L, 3),
               (enum packing)luaL_checkoption(L, 4, NULL, packing_names));
  return return_true_unless(L, reader->problem);
}

static int file_reader_read(lua_State *L) {
  struct file_reader *reader = check_reader(L);
  size_t size = (size_t)luaL_checkinteger(L, 2);
  luaL_Buffer buffer;
  bool read = reader_read(reader, luaL_buffinitsize(L, &buffer, size), size);
  luaL_pushresultsize(&buffer, read ? size : 0);
  return return_unless(L, reader->problem);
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

struct filling {
  struct file_reader *reader;
  size_t swapped_width; /* 0 when the bytes are in order */
  bool begun;
};

static bool produce_elements(void *context, char *bytes, size_t size) {
  struct filling *filling = context;
  filling->begun = true;
  if (!reader_read(filling->reader, bytes, size))
    return false;
  if (filling->swapped_width > 1)
    swap_bytes(bytes, size, filling->swapped_width);
  return true;
}

/* Takes the arrays from the list at index 2. */
static bool fill(lua_State *L, struct span *spans, size_t count, struct filling *filling) {
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    const struct array *array = check_array(L, -1, "fill");
    lua_pop(L, 1);
    check_writable(L, array, "fill");
    spans[i] = resolve_contiguous(L, array, "fill");
  }
  bool filled = transfer_produce(spans, count, produce_elements, filling);
  if (!filled && filling->begun)
    runtime_forbid_retry(runtime_of(L)); /* the reader has moved on */
  return filled;
}

/* (reader, a list of contiguous arrays of one kind and device [, the dtype if it is big-endian]) */
static int file_reader_fill(lua_State *L) {
  struct filling filling = {.reader = check_reader(L)};
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2);
  if (lua_toboolean(L, 3)) {
    luaL_argcheck(L, count == 1, 2, "only a single array can be swapped");
    enum dtype dtype = check_dtype(L, 3);
    filling.swapped_width = dtypes[dtype].size >> dtype_is_complex(dtype);
  }
  struct span *spans = push_scratch(L, count * sizeof *spans);
  bool filled = WITH_RETRY(L, fill(L, spans, count, &filling));
  require_ok(L, runtime_of(L), NULL, filled || filling.reader->problem);
  return return_true_unless(L, filling.reader->problem);
}

static int file_reader_finish(lua_State *L) {
  struct file_reader *reader = check_reader(L);
  reader_finish(reader);
  lua_pushinteger(L, (lua_Integer)reader->crc);
  return return_unless(L, reader->problem);
}

static int file_reader_collect(lua_State *L) {
  reader_close(luaL_checkudata(L, 1, READER));
  return 0;
}

/* (file, its size) */
static int core_file_reader(lua_State *L) {
  static const luaL_Reg members[] = {{"begin", file_reader_begin},  {"read", file_reader_read},
                                     {"fill", file_reader_fill},    {"finish", file_reader_finish},
                                     {"__gc", file_reader_collect}, {NULL, NULL}};
  uint64_t size = (uint64_t)luaL_checkinteger(L, 2);
  struct file_reader *reader = push_holder(L, READER, sizeof *reader, members);
  reader->file_size = size;
  return 1;
}

static int file_writer_begin(lua_State *L) {
  struct file_writer *writer = check_writer(L);
  writer_begin(writer, (enum packing)luaL_checkoption(L, 2, NULL, packing_names));
  return return_true_unless(L, writer->problem);
}

/* (writer, a string or a contiguous array that the host can address) */
static int file_writer_write(lua_State *L) {
  struct file_writer *writer = check_writer(L);
  if (lua_type(L, 2) == LUA_TSTRING) {
    writer_write(writer, lua_tostring(L, 2), lua_rawlen(L, 2));
  } else {
    const struct array *array = check_array(L, 2, "write");
    luaL_argcheck(L, resolve_array(L, array)->kind != MEMORY_DEVICE, 2, "a device array");
    await_array(L, array, false, "saving an array");
    struct span span = resolve_contiguous(L, array, "saving an array");
    if (span.size > 0)
      writer_write(writer, span_address(&span), span.size);
  }
  return return_true_unless(L, writer->problem);
}

static int file_writer_finish(lua_State *L) {
  struct file_writer *writer = check_writer(L);
  writer_finish(writer);
  lua_pushinteger(L, (lua_Integer)writer->crc);
  return return_unless(L, writer->problem);
}

static int file_writer_collect(lua_State *L) {
  writer_close(luaL_checkudata(L, 1, WRITER));
  return 0;
}

static int core_file_writer(lua_State *L) {
  static const luaL_Reg members[] = {{"begin", file_writer_begin},
                                     {"write", file_writer_write},
                                     {"finish", file_writer_finish},
                                     {"__gc", file_writer_collect},
                                     {NULL, NULL}};
  push_holder(L, WRITER, sizeof(struct file_writer), members);
  return 1;
}

/* Faulting in small pages takes longer than reading a cached file. */
static void prefer_huge_pages(const struct span *span) {
  size_t skipped = -(uintptr_t)span_address(span) % HUGE_PAGE;
  if (span->size >= skipped + HUGE_PAGE)
    madvise(span_address(span) + skipped, (span->size - skipped) / HUGE_PAGE * HUGE_PAGE,
            MADV_HUGEPAGE);
}

/* (kind, dtype, shape) gives an array with no values yet, which the caller will write whole. */
static int core_array_to_fill(lua_State *L) {
  enum memory_kind kind = (enum memory_kind)luaL_checkoption(L, 1, "host", memory_kind_names);
  enum dtype dtype = check_dtype(L, 2);
  struct shape shape;
  check_shape_list(L, 3, &shape, 0);
  finish_shape(L, &shape, dtype);
  const struct array *array = push_new_array(L, kind, dtype, &shape, false);
  if (kind == MEMORY_HOST) {
    struct span span = resolve_contiguous(L, array, "array_to_fill");
    prefer_huge_pages(&span);
  }
  return 1;
}

void array_file_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"file_reader", core_file_reader},
                                       {"file_writer", core_file_writer},
                                       {"array_to_fill", core_array_to_fill},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
