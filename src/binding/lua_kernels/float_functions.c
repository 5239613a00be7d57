/* The functions on floats that Lua's math lacks. CUDA has each under its name in C, for both float
   and double, so a kernel and plain Lua can call the same ones. */
#include "binding/support/check.h"
#include "binding/support/fields.h"

#include <math.h>

#define MOST_ARGUMENTS 3

/* A row has the name in Lua, the name in C, the number of arguments and the type of the result. */
/* clang-format off */
#define FLOAT_FUNCTIONS(X)                                                                         \
  X(sinh, sinh, 1, number)           X(cosh, cosh, 1, number)         X(tanh, tanh, 1, number)     \
  X(asinh, asinh, 1, number)         X(acosh, acosh, 1, number)       X(atanh, atanh, 1, number)   \
  X(erf, erf, 1, number)             X(erfc, erfc, 1, number)                                      \
  X(exp2, exp2, 1, number)           X(expm1, expm1, 1, number)                                    \
  X(log2, log2, 1, number)           X(log10, log10, 1, number)       X(log1p, log1p, 1, number)   \
  X(cbrt, cbrt, 1, number)           X(rsqrt, rsqrt, 1, number)       X(hypot, hypot, 2, number)   \
  X(gamma, tgamma, 1, number)        X(lgamma, lgamma, 1, number)                                  \
  X(copysign, copysign, 2, number)   X(nextafter, nextafter, 2, number)                            \
  X(round, rint, 1, number)          X(trunc, trunc, 1, number)       X(fma, fma, 3, number)       \
  X(isnan, isnan, 1, boolean)        X(isinf, isinf, 1, boolean)                                   \
  X(isfinite, isfinite, 1, boolean)  X(signbit, signbit, 1, boolean)
/* clang-format on */

/* Few C libraries have the first, and the second sets a global that threads would race for. */
#define rsqrt(x) (1 / sqrt(x))
#define lgamma(x) lgamma_r(x, &(int){0})

#define CALL_1(function, x) function((x)[0])
#define CALL_2(function, x) function((x)[0], (x)[1])
#define CALL_3(function, x) function((x)[0], (x)[1], (x)[2])

static void check_numbers(lua_State *L, int count, const char *what, double *numbers) {
  for (int i = 0; i < count; i++) {
    if (lua_type(L, i + 1) != LUA_TNUMBER)
      raise_expected(L, i + 1, what, "a number");
    numbers[i] = lua_tonumber(L, i + 1);
  }
}

#define DEFINE(name, c_name, arity, result)                                                        \
  static int compute_##name(lua_State *L) {                                                        \
    double numbers[MOST_ARGUMENTS];                                                                \
    check_numbers(L, arity, "gpu." #name, numbers);                                                \
    lua_push##result(L, CALL_##arity(c_name, numbers));                                            \
    return 1;                                                                                      \
  }
FLOAT_FUNCTIONS(DEFINE)

static void add_row(lua_State *L, const char *name, const char *c_name, int arity, bool is_test,
                    lua_CFunction compute) {
  lua_createtable(L, 0, 4);
  set_text(L, "c_name", c_name);
  set_integer(L, "arity", arity);
  set_boolean(L, "is_test", is_test);
  push_function(L, compute);
  lua_setfield(L, -2, "compute");
  lua_setfield(L, -2, name);
}

#define IS_TEST_number false
#define IS_TEST_boolean true
#define ADD_ROW(name, c_name, arity, result)                                                       \
  add_row(L, #name, #c_name, arity, IS_TEST_##result, compute_##name);

void float_functions_open(lua_State *L) {
  lua_newtable(L);
  FLOAT_FUNCTIONS(ADD_ROW)
  lua_setfield(L, -2, "float_functions");
}
