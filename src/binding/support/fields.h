/* Reading and setting the fields of the table on top of the stack. */
#ifndef LUA_CUDA_BINDING_SUPPORT_FIELDS_H
#define LUA_CUDA_BINDING_SUPPORT_FIELDS_H

#include "binding/support/check.h"

lua_Integer integer_field(lua_State *L, const char *name, lua_Integer least, lua_Integer most);

/* Whether the field is neither nil nor false. */
bool boolean_field(lua_State *L, const char *name);

/* The text lasts as long as the table holds it. */
const char *text_field(lua_State *L, const char *name);

/* The place in `choices` of the field's string. */
int choice_field(lua_State *L, const char *name, const char *const *choices);

void set_integer(lua_State *L, const char *name, lua_Integer value);
void set_number(lua_State *L, const char *name, lua_Number value);
void set_boolean(lua_State *L, const char *name, bool value);

/* NULL sets nil. */
void set_text(lua_State *L, const char *name, const char *text);

#endif
