/* Errors are plain strings, so the kind of each recent one is remembered beside its text. */
#ifndef LUA_CUDA_ERROR_KINDS_H
#define LUA_CUDA_ERROR_KINDS_H

#include "binding/support/state.h"

/* By enum error_kind. */
extern const char *const error_kind_names[];

/* For the message on top of the stack. */
void remember_error_kind(lua_State *L, enum error_kind kind);

#endif
