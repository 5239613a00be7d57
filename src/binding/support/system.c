/* The few things that the Lua layer needs from the operating system and Lua does not offer. */
#include "binding/support/check.h"
#include "binding/support/fields.h"
#include "binding/support/guard.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

static const char *check_path(lua_State *L) { return check_text(L, 1, "path"); }

static lua_Integer nanoseconds(struct timespec time) {
  return (lua_Integer)((lua_Unsigned)time.tv_sec * 1000000000 + (lua_Unsigned)time.tv_nsec);
}

static int system_stat(lua_State *L) {
  struct stat status;
  if (stat(check_path(L), &status) != 0)
    return luaL_fileresult(L, 0, check_path(L));
  lua_createtable(L, 0, 6);
  set_text(L, "type",
           S_ISDIR(status.st_mode)   ? "folder"
           : S_ISREG(status.st_mode) ? "file"
                                     : "other");
  set_integer(L, "size", status.st_size);
  set_integer(L, "modified", nanoseconds(status.st_mtim));
  set_integer(L, "changed", nanoseconds(status.st_ctim));
  set_integer(L, "mode", status.st_mode & 07777);
  set_boolean(L, "mine", status.st_uid == geteuid());
  return 1;
}

/* Returns the target of a symbolic link and when the link itself last changed, or nothing. */
static int system_read_link(lua_State *L) {
  char target[PATH_MAX];
  struct stat status;
  ssize_t length = readlink(check_path(L), target, sizeof target);
  if (length < 0 || lstat(check_path(L), &status) != 0)
    return 0;
  lua_pushlstring(L, target, (size_t)length);
  lua_pushinteger(L, nanoseconds(status.st_ctim));
  return 2;
}

static int system_stderr_is_terminal(lua_State *L) {
  lua_pushboolean(L, isatty(STDERR_FILENO));
  return 1;
}

static void close_folder(struct guard *guard) { closedir(guard->pointer); }

/* A folder that cannot be read is empty. */
static int system_list(lua_State *L) {
  const char *path = check_path(L);
  struct guard *folder = push_guard(L, sizeof *folder, close_folder);
  lua_newtable(L);
  folder->pointer = opendir(path);
  lua_Integer count = 0;
  for (const struct dirent *entry; folder->pointer && (entry = readdir(folder->pointer));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
      continue;
    lua_pushstring(L, entry->d_name);
    lua_rawseti(L, -2, ++count);
  }
  release_guard(folder);
  return 1;
}

static int system_real_path(lua_State *L) {
  char resolved[PATH_MAX];
  lua_pushstring(L, realpath(check_path(L), resolved));
  return 1;
}

static int system_make_private_folder(lua_State *L) {
  return luaL_fileresult(L, mkdir(check_path(L), 0700) == 0, check_path(L));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  remove(path);
  return 0;
}

/* A process that was just killed may finish making a file during the first walk. */
static void remove_folder(struct guard *guard) {
  for (int tries = 0; tries < 3 && access(guard->pointer, F_OK) == 0; tries++)
    nftw(guard->pointer, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* The removal is in C because Ctrl-C can stop any Lua function, even one that is tidying up. */
static int system_temporary_folder(lua_State *L) {
  const char *pattern = lua_pushfstring(L, "%sXXXXXX", check_path(L));
  size_t size = strlen(pattern) + 1;
  struct guard *folder = push_guard(L, sizeof *folder + size, remove_folder);
  folder->pointer = mkdtemp(memcpy(folder + 1, pattern, size));
  if (!folder->pointer)
    return luaL_fileresult(L, 0, pattern);
  lua_pushstring(L, folder->pointer);
  return 2;
}

static int system_free_bytes(lua_State *L) {
  struct statvfs disk;
  lua_pushinteger(
      L, statvfs(check_path(L), &disk) == 0 ? (lua_Integer)(disk.f_bavail * disk.f_frsize) : 0);
  return 1;
}

static int system_touch(lua_State *L) {
  return luaL_fileresult(L, utimensat(AT_FDCWD, check_path(L), NULL, 0) == 0, check_path(L));
}

/* A name for an open file that works even once it is unlinked. */
static int system_path_of(lua_State *L) {
  lua_pushfstring(L, "/proc/self/fd/%d", fileno(check_file(L, 1)));
  return 1;
}

/* A name that no other process or thread is using. */
static int system_unique_name(lua_State *L) {
  uint64_t random = 0;
  if (getentropy(&random, sizeof random) != 0)
    return luaL_fileresult(L, 0, "getentropy");
  char text[17];
  snprintf(text, sizeof text, "%016llx", (unsigned long long)random);
  lua_pushstring(L, text);
  return 1;
}

static int system_monotonic(lua_State *L) {
  lua_pushnumber(L, monotonic_seconds());
  return 1;
}

/* On the scale of a file's times. */
static int system_now(lua_State *L) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  lua_pushinteger(L, nanoseconds(now));
  return 1;
}

/* 128-bit FNV-1a in hexadecimal. It guards against accidents, not against enemies. */
static int system_digest(lua_State *L) {
  size_t size = 0;
  const unsigned char *bytes = (const unsigned char *)luaL_checklstring(L, 1, &size);
  const __uint128_t prime = (__uint128_t)1 << 88 | 0x13b;
  __uint128_t hash = (__uint128_t)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ bytes[i]) * prime;
  char text[33];
  snprintf(text, sizeof text, "%016llx%016llx", (unsigned long long)(hash >> 64),
           (unsigned long long)hash);
  lua_pushstring(L, text);
  return 1;
}

void system_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"stat", system_stat},
                                       {"read_link", system_read_link},
                                       {"list", system_list},
                                       {"real_path", system_real_path},
                                       {"make_private_folder", system_make_private_folder},
                                       {"temporary_folder", system_temporary_folder},
                                       {"free_bytes", system_free_bytes},
                                       {"touch", system_touch},
                                       {"path_of", system_path_of},
                                       {"unique_name", system_unique_name},
                                       {"stderr_is_terminal", system_stderr_is_terminal},
                                       {"monotonic", system_monotonic},
                                       {"now", system_now},
                                       {"digest", system_digest},
                                       {NULL, NULL}};
  luaL_getsubtable(L, -1, "system");
  set_functions(L, functions);
  lua_pop(L, 1);
}
