/* Lua states, threads, forks and a failing allocator. Code crosses states as a dumped function. */
#include "host.h"

#include <lualib.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_THREADS 16

static _Thread_local lua_Integer countdown, failures_left;

/* Lua answers a failure by collecting and asking again, so the second request fails too. */
static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (size == 0) {
    free(block);
    return NULL;
  }
  if (!block || size > old_size) {
    if (countdown > 0 && --countdown == 0)
      failures_left = 2;
    if (failures_left > 0 && failures_left--)
      return NULL;
  }
  return realloc(block, size);
}

/* call_failing(n, f): the nth allocation in f fails. Gives whether f got that far, then what pcall
   would. */
static int call_failing(lua_State *L) {
  lua_settop(L, 2);
  countdown = luaL_checkinteger(L, 1);
  int status = lua_pcall(L, 0, 1, 0);
  int reached = countdown == 0;
  countdown = failures_left = 0;
  lua_pushboolean(L, reached);
  lua_pushboolean(L, status == LUA_OK);
  lua_pushvalue(L, 2);
  return 3;
}

lua_State *new_host_state(void) {
  lua_State *L = luaL_newstate();
  lua_setallocf(L, allocate, NULL);
  luaL_openlibs(L);
  luaL_requiref(L, "host", luaopen_host, 0);
  lua_pop(L, 1);
  return L;
}

struct job {
  const char *code;
  size_t size;
  lua_Integer number;
  void *pointer;
  char error[1024];
};

static void *run_job(void *argument) {
  struct job *job = argument;
  lua_State *L = new_host_state();
  luaL_loadbuffer(L, job->code, job->size, "job");
  lua_pushinteger(L, job->number);
  lua_pushlightuserdata(L, job->pointer);
  if (lua_pcall(L, 2, 1, 0) == LUA_OK)
    job->pointer = lua_touserdata(L, -1);
  else
    snprintf(job->error, sizeof job->error, "%s", lua_tostring(L, -1));
  lua_close(L);
  return NULL;
}

/* run(code, number, pointer): calls code(number, pointer) in a state of its own, closes the state,
   and gives the pointer that it returned. */
static int run(lua_State *L) {
  struct job job = {.number = lua_tointeger(L, 2), .pointer = lua_touserdata(L, 3)};
  job.code = luaL_checklstring(L, 1, &job.size);
  run_job(&job);
  if (*job.error)
    return luaL_error(L, "%s", job.error);
  lua_pushlightuserdata(L, job.pointer);
  return 1;
}

/* run_on_threads(code, count): the same on each thread, with the thread's number. */
static int run_on_threads(lua_State *L) {
  struct job jobs[MOST_THREADS] = {0};
  pthread_t threads[MOST_THREADS];
  lua_Integer count = luaL_checkinteger(L, 2);
  luaL_argcheck(L, count <= MOST_THREADS, 2, "too many threads");
  for (int i = 0; i < count; i++) {
    jobs[i].code = luaL_checklstring(L, 1, &jobs[i].size);
    jobs[i].number = i + 1;
    if (pthread_create(&threads[i], NULL, run_job, &jobs[i]) != 0)
      abort();
  }
  for (int i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < count; i++)
    if (*jobs[i].error)
      return luaL_error(L, "thread %d: %s", i + 1, jobs[i].error);
  return 0;
}

static void *call_function(void *L) { return lua_pcall(L, 0, 0, 0) == LUA_OK ? NULL : L; }

/* on_thread(f): moves this state to a new thread, calls f there, and comes back. */
static int on_thread(lua_State *L) {
  pthread_t thread;
  void *failed = NULL;
  lua_settop(L, 1);
  if (pthread_create(&thread, NULL, call_function, L) != 0)
    abort();
  pthread_join(thread, &failed);
  return failed ? lua_error(L) : 0;
}

/* in_child(f): whether f returned, in a forked process. */
static int in_child(lua_State *L) {
  pid_t child = fork();
  if (child == 0) {
    int failed = lua_pcall(L, 0, 0, 0) != LUA_OK;
    if (failed)
      fprintf(stderr, "in the child: %s\n", lua_tostring(L, -1));
    lua_close(L);
    _exit(failed);
  }
  int status = 1;
  lua_pushboolean(L, child > 0 && waitpid(child, &status, 0) == child && status == 0);
  return 1;
}

static int heap_bytes(lua_State *L) {
  struct mallinfo2 heap = mallinfo2();
  lua_pushinteger(L, (lua_Integer)heap.uordblks + (lua_Integer)heap.hblkhd);
  return 1;
}

const luaL_Reg state_functions[] = {{"call_failing", call_failing},
                                    {"run", run},
                                    {"run_on_threads", run_on_threads},
                                    {"on_thread", on_thread},
                                    {"in_child", in_child},
                                    {"heap_bytes", heap_bytes},
                                    {NULL, NULL}};
