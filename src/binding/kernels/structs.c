#include "binding/kernels/structs.h"

#include "binding/kernels/parts.h"
#include "binding/kernels/vectors.h"
#include "binding/support/suggest.h"

enum { MAP_SIZE = 128, MAP_ALIGNMENT = 64 };

/* Pushes a function of the kernel's record, and its first two arguments. */
static void push_record_call(lua_State *L, const struct launch_call *call, const char *name,
                             int position) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_getiuservalue(L, call->kernel_index, 1);
  lua_getfield(L, -1, name);
  lua_insert(L, -2);
  lua_pushinteger(L, position + 1);
}

static void get_parts(lua_State *L, const struct launch_call *call, int position) {
  int top = lua_gettop(L), anchors = top + 1;
  lua_newtable(L);
  push_record_call(L, call, "layout_of", position);
  lua_call(L, 2, 1);
  const struct parts *parts = build_parts(L, anchors);
  lua_getiuservalue(L, call->kernel_index, 1);
  lua_insert(L, anchors);
  lua_rawset(L, anchors); /* record[anchors] = layout, which keeps both alive */
  call->kernel->parameters[position].parts = parts;
  lua_settop(L, top);
}

static void approve(lua_State *L, const struct launch_call *call, int position,
                    struct packed_struct *packed) {
  const struct parameter *parameter = &call->kernel->parameters[position];
  int index = call->first_argument + position;
  if (packed->approved_for == parameter)
    return;
  push_record_call(L, call, "check_packed", position);
  lua_getiuservalue(L, index, STRUCT_RECORD);
  lua_call(L, 3, 0);
  lua_pushvalue(L, call->kernel_index);
  lua_setiuservalue(L, index, STRUCT_APPROVER);
  packed->approved_for = parameter;
}

static bool needs_parts(lua_State *L, int index, const struct parameter *parameter) {
  if (parameter->parts)
    return false;
  if (parameter->kind == PARAMETER_MDSPAN)
    return test_object(L, index, TYPE_ARRAY);
  return parameter->kind == PARAMETER_STRUCT && lua_istable(L, index);
}

void prepare_structs(lua_State *L, const struct launch_call *call) {
  for (int position = 0; position < call->kernel->parameter_count; position++) {
    const struct parameter *parameter = &call->kernel->parameters[position];
    if (!parameter->takes_bytes)
      continue;
    int index = call->first_argument + position;
    struct packed_struct *packed = test_object(L, index, TYPE_STRUCT);
    if (packed)
      approve(L, call, position, packed);
    else if (needs_parts(L, index, parameter))
      get_parts(L, call, position);
  }
}

bool read_tensor_map(const struct argument *argument, const struct parameter *parameter,
                     char *value) {
  if (!read_packed(argument, parameter, TYPE_TENSOR_MAP, value))
    return false;
  const struct kernel *kernel = argument->kernel;
  if (kernel->parameters[argument->position].refuses_maps)
    REFUSE(argument, "%s", push_described(argument, "map_problem"));
  ptrdiff_t offset = value - (char *)kernel->values[argument->position];
  if (offset % MAP_ALIGNMENT != 0)
    REFUSE(argument, "a tensor map must be aligned to %d bytes, and this one starts at byte %td",
           MAP_ALIGNMENT, offset);
  return true;
}

static void read_bit_field(const struct argument *argument, const struct member *member,
                           char *value) {
  enum dtype dtype = member->parameter.dtype;
  struct element element;
  read_part(argument, &member->parameter, &element);
  int64_t number = load_integer(dtype, &element);
  if (member->bit_count < 64) {
    bool is_signed = dtypes[dtype].category == CATEGORY_SIGNED;
    long long half = 1LL << (member->bit_count - 1), least = is_signed ? -half : 0;
    long long most = is_signed && !member->parameter.has_either_sign ? half - 1 : half - 1 + half;
    if (number < least || number > most)
      REFUSE(argument, "expected an integer from %lld to %lld, got %lld", least, most,
             (long long)number);
  }
  for (unsigned i = 0, bit = member->first_bit; i < member->bit_count; i++, bit++)
    ((unsigned char *)value)[bit / 8] |= ((uint64_t)number >> i & 1) << bit % 8;
}

/* The place of the member that the key at `index` names, or -1. */
static int find_member(lua_State *L, int index, const struct parts *parts) {
  size_t length = 0;
  const char *name = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : NULL;
  for (int i = 0; name && i < parts->count; i++)
    if (parts->members[i].name_length == length && !memcmp(parts->members[i].name, name, length))
      return i;
  return -1;
}

static _Noreturn void refuse_key(const struct argument *argument, const struct parts *parts,
                                 int key) {
  lua_State *L = argument->L;
  const char **names = lua_newuserdatauv(L, ((size_t)parts->count + 1) * sizeof *names, 0);
  for (int i = 0; i <= parts->count; i++)
    names[i] = i < parts->count ? parts->members[i].name : NULL;
  if (lua_type(L, key) != LUA_TSTRING)
    REFUSE(argument, "members go by name, as in { %s = ... }, and the table has the key %s",
           names[0] ? names[0] : "name", describe(L, key));
  const char *name = lua_tostring(L, key);
  REFUSE(argument, "there is no member '%.64s'%s", name, suggest(L, name, names));
}

/* Pushes the value of each member in order, or nil. It walks the table, since pushing a name could
   run the collector. */
static void push_members(const struct argument *argument, const struct parts *parts) {
  lua_State *L = argument->L;
  int first = lua_gettop(L) + 1;
  luaL_checkstack(L, parts->count + LUA_MINSTACK, NULL);
  lua_settop(L, first + parts->count); /* one more nil starts the walk */
  while (lua_next(L, argument->index)) {
    int found = find_member(L, -2, parts);
    if (found < 0)
      refuse_key(argument, parts, lua_gettop(L) - 1);
    lua_replace(L, first + found);
  }
}

static bool share_bits(const struct member *a, const struct member *b) {
  return a->first_bit < b->first_bit + b->bit_count && b->first_bit < a->first_bit + a->bit_count;
}

/* Another member of a union that has a value, and so rules this one out. */
static const struct member *given_rival(lua_State *L, const struct parts *parts, int first,
                                        const struct member *member) {
  for (int i = 0; member->union_number && i < parts->count; i++) {
    const struct member *other = &parts->members[i];
    if (other != member && other->union_number == member->union_number &&
        !lua_isnil(L, first + i) && (other->choice != member->choice || share_bits(member, other)))
      return other;
  }
  return NULL;
}

static bool read_members(const struct argument *argument, const struct parts *parts, char *value) {
  lua_State *L = argument->L;
  int first = lua_gettop(L) + 1;
  push_members(argument, parts);
  struct argument part = *argument;
  for (int i = 0; i < parts->count; i++) {
    const struct member *member = &parts->members[i];
    const struct member *rival = given_rival(L, parts, first, member);
    struct path path = {argument->path, member->name, 0, member->type};
    part.index = first + i;
    part.path = &path;
    if (lua_isnil(L, part.index)) {
      if (!rival && member->bit_count > 0)
        REFUSE(argument, "the member '%s' (%s) is missing", member->name, member->type);
    } else if (rival) {
      REFUSE(argument, "the members '%s' and '%s' share their place in a union: give only one",
             member->name, rival->name);
    } else if (member->is_bit_field) {
      read_bit_field(&part, member, value);
    } else if (!read_part(&part, &member->parameter, value + member->first_bit / 8)) {
      return false;
    }
    lua_settop(L, first + parts->count - 1);
  }
  lua_settop(L, first - 1);
  return true;
}

bool read_struct(const struct argument *argument, const struct parameter *parameter, char *value) {
  lua_State *L = argument->L;
  if (lua_istable(L, argument->index) && parameter->parts) {
    if (!argument->path)
      memset(value, 0, parameter->size);
    if (parameter->parts->is_list) /* a cuda::std::array */
      return read_list(argument, parameter, value);
    return read_members(argument, parameter->parts, value);
  }
  bool fits_map = parameter->size == MAP_SIZE;
  if (!read_bytes(argument, parameter, value) &&
      !(fits_map && read_tensor_map(argument, parameter, value)))
    refuse_type(argument, lua_pushfstring(
                              L, "%s%s%sa string of %d bytes",
                              parameter->parts || !argument->path ? "a table of members, or " : "",
                              fits_map ? "a cuda.TensorMap, or " : "",
                              argument->path ? "" : "cuda.struct(...) or ", (int)parameter->size));
  return true;
}

bool read_list(const struct argument *argument, const struct parameter *parameter, char *value) {
  lua_State *L = argument->L;
  const struct member *item = &parameter->parts->members[0];
  int count = (int)(parameter->size / item->parameter.size), top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!lua_istable(L, argument->index))
    refuse_type(argument, lua_pushfstring(L, "a list of %d items", count));
  size_t given = count_items(argument);
  if (given != (size_t)count)
    REFUSE(argument, "expected a list of %d items, got %zu", count, given);
  struct path path = {argument->path, NULL, 1, item->type};
  struct argument part = *argument;
  part.index = top + 1;
  part.path = &path;
  for (; path.item <= count; path.item++, value += item->parameter.size) {
    lua_rawgeti(L, argument->index, path.item);
    if (!read_part(&part, &item->parameter, value))
      return false;
    lua_settop(L, top);
  }
  return true;
}
