/* The system calls with which support/save_file.lua puts a new file in an old one's place.
   Each gives a result, or nil and the cause. */
#include "binding/support/check.h"
#include "binding/support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

static int close_file(lua_State *L) {
  const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

static int create_with(lua_State *L, int flags) {
  const char *path = check_text(L, 1, "path");
  mode_t mode = (mode_t)check_integer(L, 2, "mode", 0, 0777);
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  stream->closef = NULL;
  luaL_setmetatable(L, LUA_FILEHANDLE);
  int descriptor = open(path, flags | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0)
    return luaL_fileresult(L, 0, NULL);
  stream->f = fdopen(descriptor, "wb");
  if (!stream->f) {
    close(descriptor);
    return luaL_fileresult(L, 0, NULL);
  }
  stream->closef = close_file;
  return 1;
}

static int system_create(lua_State *L) { return create_with(L, O_CREAT | O_EXCL); }
static int system_create_unnamed(lua_State *L) { return create_with(L, O_TMPFILE); }

static int system_link(lua_State *L) {
  const char *name = check_text(L, 2, "path");
  char file[32];
  snprintf(file, sizeof file, "/proc/self/fd/%d", fileno(check_file(L, 1)));
  return luaL_fileresult(L, linkat(AT_FDCWD, file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0, NULL);
}

/* EINVAL comes from a file system that has nothing to sync. */
static int system_sync(lua_State *L) {
  FILE *file = check_file(L, 1);
  return luaL_fileresult(L, fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL),
                         NULL);
}

static int system_may_write(lua_State *L) {
  lua_pushboolean(L, faccessat(AT_FDCWD, check_text(L, 1, "path"), W_OK, AT_EACCESS) == 0);
  return 1;
}

/* Only root can give a file away, and others can choose only among their own groups. False if
   even the group is lost. */
static bool copy_owner(int file, const struct stat *old) {
  return fchown(file, old->st_uid, old->st_gid) == 0 || fchown(file, (uid_t)-1, old->st_gid) == 0;
}

static int system_copy_access(lua_State *L) {
  const char *path = check_text(L, 2, "path");
  char *list = push_scratch(L, XATTR_SIZE_MAX);
  int file = fileno(check_file(L, 1));
  struct stat old;
  if (stat(path, &old) != 0)
    return luaL_fileresult(L, errno == ENOENT, NULL);
  mode_t mode = old.st_mode & 0777;
  if (!copy_owner(file, &old)) /* the new group gets no more than everyone had */
    mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
  ssize_t size = getxattr(path, ACCESS_LIST, list, XATTR_SIZE_MAX);
  if (size <= 0)
    fremovexattr(file, ACCESS_LIST); /* the folder may have given it one */
  else if (fsetxattr(file, ACCESS_LIST, list, (size_t)size, 0) != 0)
    return luaL_fileresult(L, 0, "keeping its access control list");
  fchmod(file, mode); /* fails where files have no modes of their own, as on FAT */
  lua_pushboolean(L, true);
  return 1;
}

void new_file_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"create", system_create},
                                       {"create_unnamed", system_create_unnamed},
                                       {"link", system_link},
                                       {"sync", system_sync},
                                       {"may_write", system_may_write},
                                       {"copy_access", system_copy_access},
                                       {NULL, NULL}};
  luaL_getsubtable(L, -1, "system");
  set_functions(L, functions);
  lua_pop(L, 1);
}
