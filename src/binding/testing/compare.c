/* The scans behind cuda.testing's assertions. They read contiguous arrays that the host can
   address. */
#include "binding/arrays/array.h"
#include "binding/support/fields.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

enum { CHUNK = 256, MOST_LISTED = 5 };

struct operand {
  enum dtype dtype;
  const char *bytes;
};

struct tolerance {
  double relative, absolute;
  bool equal_nan;
};

/* Indices are flat and start at 1. */
struct findings {
  lua_Integer count, first[MOST_LISTED], last, worst;
  double worst_error;
};

static void note(struct findings *findings, lua_Integer index, double error) {
  if (findings->count < MOST_LISTED)
    findings->first[findings->count] = index;
  if (findings->count == 0 ||
      (!isnan(findings->worst_error) && !(error <= findings->worst_error))) {
    findings->worst = index;
    findings->worst_error = error;
  }
  findings->count++;
  findings->last = index;
}

static int push_findings(lua_State *L, const struct findings *findings) {
  lua_newtable(L);
  for (int i = 0; i < MOST_LISTED && i < findings->count; i++) {
    lua_pushinteger(L, findings->first[i]);
    lua_rawseti(L, -2, i + 1);
  }
  set_integer(L, "count", findings->count);
  set_integer(L, "last", findings->last);
  set_integer(L, "worst", findings->worst);
  set_number(L, "worst_error", findings->worst_error);
  return 1;
}

/* As with resolve, the result is invalid once Lua allocates. */
static struct operand await_operand(lua_State *L, const struct array *array) {
  struct span span = resolve_contiguous(L, array, "comparison");
  if (span.allocation->kind == MEMORY_DEVICE)
    raise_error(L, "the host cannot scan a device array");
  require_ok(L, runtime_of(L), NULL, span_await(&span, false));
  return (struct operand){array->dtype, span_address(&span)};
}

static const char *element_at(struct operand operand, lua_Integer offset) {
  return operand.bytes + (size_t)offset * dtypes[operand.dtype].size;
}

static double float16_values[UINT16_MAX + 1];

static void list_float16_values(void) {
  for (unsigned bits = 0; bits <= UINT16_MAX; bits++)
    float16_values[bits] = load_float(DTYPE_FLOAT16, &(uint16_t){(uint16_t)bits});
}

/* Gives a whole chunk as doubles, in `buffer` unless they already are; a short one is padded with
   zeros. Loops of a constant count over a local copy are the ones that compilers vectorize. */
static const double *widen(struct operand operand, lua_Integer offset, int count, double *buffer) {
  static pthread_once_t listed = PTHREAD_ONCE_INIT;
  const char *bytes = element_at(operand, offset);
  float singles[CHUNK];
  uint16_t halves[CHUNK];
  switch (count == CHUNK ? operand.dtype : DTYPE_COUNT) {
  case DTYPE_FLOAT64:
    if ((uintptr_t)bytes % sizeof(double) == 0)
      return (const double *)bytes;
    return memcpy(buffer, bytes, CHUNK * sizeof(double));
  case DTYPE_FLOAT32:
    memcpy(singles, bytes, sizeof singles);
    break;
  case DTYPE_BFLOAT16:
    memcpy(halves, bytes, sizeof halves);
    for (int i = 0; i < CHUNK; i++)
      memcpy(&singles[i], &(uint32_t){(uint32_t)halves[i] << 16}, sizeof(float));
    break;
  case DTYPE_FLOAT16:
    pthread_once(&listed, list_float16_values);
    memcpy(halves, bytes, sizeof halves);
    for (int i = 0; i < CHUNK; i++)
      buffer[i] = float16_values[halves[i]];
    return buffer;
  default:
    for (int i = 0; i < CHUNK; i++)
      buffer[i] = i < count ? load_float(operand.dtype, element_at(operand, offset + i)) : 0;
    return buffer;
  }
  for (int i = 0; i < CHUNK; i++)
    buffer[i] = singles[i];
  return buffer;
}

typedef double two_doubles __attribute__((vector_size(16)));
typedef int64_t two_masks __attribute__((vector_size(16)));

static two_doubles magnitudes(two_doubles values) {
  return (two_doubles)((two_masks)values & INT64_MAX);
}

/* The common case, without branches: all are within tolerance, and well below `limit`. */
static bool plainly_near(const double *wanted, const double *got, struct tolerance tolerance,
                         double limit) {
  two_masks passed = {0, 0}; /* a true comparison is -1 */
  for (int i = 0; i < CHUNK; i += 2) {
    two_doubles left = {wanted[i], wanted[i + 1]}, right = {got[i], got[i + 1]};
    two_doubles error = magnitudes(right - left), size = magnitudes(left);
    passed -= error <= tolerance.absolute + tolerance.relative * size;
    passed -= size + error < limit;
  }
  return passed[0] == CHUNK && passed[1] == CHUNK;
}

static long double exact_value(struct operand operand, lua_Integer offset) {
  const char *element = element_at(operand, offset);
  if (dtype_is_float(operand.dtype))
    return load_float(operand.dtype, element);
  lua_Integer value = load_integer(operand.dtype, element);
  return operand.dtype == DTYPE_UINT64 ? (long double)(uint64_t)value : (long double)value;
}

static void compare_chunk(struct operand expected, struct operand actual, lua_Integer offset,
                          int count, struct tolerance tolerance, struct findings *findings) {
  bool has_integers = !dtype_is_float(expected.dtype) || !dtype_is_float(actual.dtype);
  if (has_integers && expected.dtype == actual.dtype &&
      memcmp(element_at(expected, offset), element_at(actual, offset),
             count * dtypes[actual.dtype].size) == 0)
    return;
  double buffers[2][CHUNK];
  const double *wanted = widen(expected, offset, count, buffers[0]);
  const double *got = widen(actual, offset, count, buffers[1]);
  if (plainly_near(wanted, got, tolerance, has_integers ? 0x1p52 : INFINITY))
    return;
  for (int i = 0; i < count; i++) {
    double error = fabs(got[i] - wanted[i]);
    if (has_integers && (fabs(wanted[i]) >= 0x1p53 || fabs(got[i]) >= 0x1p53))
      error = (double)fabsl(exact_value(actual, offset + i) - exact_value(expected, offset + i));
    if (error <= tolerance.absolute + tolerance.relative * fabs(wanted[i]) && error < INFINITY)
      continue;
    if (error == 0 || (isinf(wanted[i]) && got[i] == wanted[i]) ||
        (tolerance.equal_nan && isnan(wanted[i]) && isnan(got[i])))
      continue;
    note(findings, offset + i + 1, error);
  }
}

/* Either side may be real. */
static struct value complex_value(struct operand operand, lua_Integer offset) {
  const char *element = element_at(operand, offset);
  if (dtype_is_complex(operand.dtype))
    return load_value(element, dtype_format(operand.dtype));
  return (struct value){.re = load_float(operand.dtype, element)};
}

static bool has_nan(struct value value) { return isnan(value.re) || isnan(value.im); }

/* Equal infinities are no distance apart. */
static double part_error(double wanted, double got) { return wanted == got ? 0 : got - wanted; }

static void compare_complex(struct operand expected, struct operand actual, lua_Integer offset,
                            int count, struct tolerance tolerance, struct findings *findings) {
  for (lua_Integer at = offset; at < offset + count; at++) {
    struct value wanted = complex_value(expected, at), got = complex_value(actual, at);
    if (has_nan(wanted) || has_nan(got)) {
      if (!tolerance.equal_nan || has_nan(wanted) != has_nan(got))
        note(findings, at + 1, NAN);
      continue;
    }
    double error = hypot(part_error(wanted.re, got.re), part_error(wanted.im, got.im));
    double size = hypot(isinf(wanted.re) ? 0 : wanted.re, isinf(wanted.im) ? 0 : wanted.im);
    double allowed = tolerance.absolute + tolerance.relative * fmin(size, DBL_MAX); /* maybe NaN */
    if (error > 0 && (!(error <= allowed) || isinf(error)))
      note(findings, at + 1, error);
  }
}

static int core_find_differences(lua_State *L) {
  const struct array *left = check_array(L, 1, "expected"), *right = check_array(L, 2, "actual");
  struct tolerance tolerance = {luaL_checknumber(L, 3), luaL_checknumber(L, 4),
                                lua_toboolean(L, 5)};
  luaL_argcheck(L, left->length == right->length, 2, "the lengths differ");
  struct operand expected = await_operand(L, left), actual = await_operand(L, right);
  struct findings findings = {0};
  for (lua_Integer offset = 0; offset < left->length; offset += CHUNK) {
    int count = left->length - offset < CHUNK ? (int)(left->length - offset) : CHUNK;
    if (dtype_is_complex(expected.dtype) || dtype_is_complex(actual.dtype))
      compare_complex(expected, actual, offset, count, tolerance, &findings);
    else
      compare_chunk(expected, actual, offset, count, tolerance, &findings);
  }
  return push_findings(L, &findings);
}

/* (array, word, wanted) finds the elements with a part whose bits are `word`, or with `wanted`
   false, a part whose bits are not. A complex element has two parts, and any other one. */
static int core_find_bits(lua_State *L) {
  const struct array *array = check_array(L, 1, "array");
  lua_Integer word = luaL_checkinteger(L, 2);
  bool wanted = lua_toboolean(L, 3), is_complex = dtype_is_complex(array->dtype);
  struct format part = {CATEGORY_UNSIGNED, dtypes[array->dtype].size >> is_complex, 0, 0};
  struct operand operand = await_operand(L, array);
  struct findings findings = {0};
  for (lua_Integer offset = 0; offset < array->length; offset++) {
    const char *element = element_at(operand, offset);
    if ((load_whole(element, part) == word) == wanted ||
        (is_complex && (load_whole(element + part.size, part) == word) == wanted))
      note(&findings, offset + 1, 0);
  }
  return push_findings(L, &findings);
}

void compare_open(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"find_differences", core_find_differences}, {"find_bits", core_find_bits}, {NULL, NULL}};
  set_functions(L, functions);
}
