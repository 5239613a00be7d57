/* Runs a child to its end, for testing.isolated. Nothing raises between starting the child and
   reaping it, so none is left behind. */
#include "binding/support/check.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The child's standard input, output and error, and a file for its report. */
enum { DESCRIPTOR_COUNT = 4, NAP_NANOSECONDS = 1000000 };

enum ending { ENDED, TIMED_OUT, INTERRUPTED };

/* The child leads a process group, so that its own children can be ended with it. */
static int spawn(pid_t *child, char *const *words, const int *descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  int failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  for (int i = 0; i < DESCRIPTOR_COUNT && !failure; i++)
    failure = posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
  if (!failure)
    failure = posix_spawnp(child, words[0], &actions, &attributes, words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

/* Leaves the child unreaped: until then, no other group can take its number. */
static enum ending await_child(const struct runtime *runtime, pid_t child, double timeout) {
  uintptr_t calm = runtime->watch(runtime->watched);
  for (double start = monotonic_seconds();;) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
      return ENDED;
    if (monotonic_seconds() - start >= timeout)
      return TIMED_OUT;
    if (runtime->watch(runtime->watched) != calm)
      return INTERRUPTED;
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
  }
}

static int core_run_interpreter(lua_State *L) {
  const char *words[] = {check_text(L, 1, "interpreter"), "-e", check_text(L, 2, "code"), NULL};
  double timeout = check_timeout(L, 3);
  int output = fileno(check_file(L, 5));
  int descriptors[DESCRIPTOR_COUNT] = {fileno(check_file(L, 4)), output, output,
                                       fileno(check_file(L, 6))};
  const struct runtime *runtime = runtime_of(L);
  pid_t child = 0;
  int status = 0, failure = spawn(&child, (char *const *)words, descriptors);
  if (failure)
    raise_as(L, ERROR_OTHER, "isolated: cannot start %s: %s", words[0], strerror(failure));
  enum ending ending = await_child(runtime, child, timeout);
  kill(-child, SIGKILL);
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      raise_as(L, ERROR_OTHER, "isolated: cannot learn how the process ended: %s", strerror(errno));
  if (ending == INTERRUPTED)
    raise_as(L, ERROR_INTERRUPTED, "interrupted!");
  lua_pushstring(L, WIFEXITED(status) ? "exit" : ending == TIMED_OUT ? "timeout" : "signal");
  lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
  lua_pushstring(L, WIFEXITED(status) ? NULL : strsignal(WTERMSIG(status)));
  return 3;
}

static int core_die_with_parent(lua_State *L) {
  return luaL_fileresult(L, prctl(PR_SET_PDEATHSIG, SIGKILL) == 0, "prctl");
}

void process_open(lua_State *L) {
  static const luaL_Reg functions[] = {{"run_interpreter", core_run_interpreter},
                                       {"die_with_parent", core_die_with_parent},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
