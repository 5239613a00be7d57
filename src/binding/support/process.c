/* Runs a child to its end, with no shell. Nothing raises between starting the child and reaping it,
   so none is left behind. */
#include "binding/support/lists.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The child's standard input, output and error, and one more file if it is given. */
enum { DESCRIPTOR_COUNT = 4, NAP_NANOSECONDS = 1000000 };

enum ending { ENDED, TIMED_OUT, INTERRUPTED };

/* The child leads a process group, so that its own children can be ended with it. */
static int spawn(pid_t *child, char *const *words, char *const *variables, const int *descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  int failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  for (int i = 0; i < DESCRIPTOR_COUNT && descriptors[i] >= 0 && !failure; i++)
    failure = posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
  if (!failure)
    failure = posix_spawnp(child, words[0], &actions, &attributes, words, variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return failure;
}

/* Leaves the child unreaped: until then, no other group can take its number. */
static enum ending await_child(const struct runtime *runtime, pid_t child, double timeout) {
  uintptr_t mark_at_start = runtime_interrupt_mark(runtime);
  for (double start = monotonic_seconds();;) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
      return ENDED;
    if (monotonic_seconds() - start >= timeout)
      return TIMED_OUT;
    if (runtime_interrupt_mark(runtime) != mark_at_start)
      return INTERRUPTED;
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
  }
}

static bool sets_same_variable(const char *one, const char *other) {
  return strncmp(one, other, strcspn(one, "=") + 1) == 0;
}

/* The NAME=VALUE settings at `index`, and those of this process for all other names. */
static const char **push_environment(lua_State *L, int index) {
  int given = 0;
  const char **settings = push_texts(L, index, "variable", &given);
  size_t inherited = 0, count = (size_t)given;
  while (environ && environ[inherited])
    inherited++;
  const char **variables = lua_newuserdatauv(L, (count + inherited + 1) * sizeof *variables, 0);
  for (int i = 0; i < given; i++)
    variables[i] = settings[i];
  for (size_t i = 0; i < inherited && environ[i]; i++) {
    bool replaced = false;
    for (int j = 0; j < given; j++)
      replaced = replaced || sets_same_variable(settings[j], environ[i]);
    if (!replaced)
      variables[count++] = environ[i];
  }
  variables[count] = NULL;
  return variables;
}

static int core_run_process(lua_State *L) {
  lua_settop(L, 7);
  const char *what = check_text(L, 1, "what");
  int word_count = 0;
  const char **words = push_texts(L, 2, "word", &word_count), **variables = push_environment(L, 3);
  luaL_argcheck(L, word_count > 0, 2, "no program");
  double timeout = check_timeout(L, 4);
  int output = fileno(check_file(L, 6));
  int descriptors[DESCRIPTOR_COUNT] = {fileno(check_file(L, 5)), output, output,
                                       lua_isnil(L, 7) ? -1 : fileno(check_file(L, 7))};
  const struct runtime *runtime = runtime_of(L);
  pid_t child = 0;
  int status = 0,
      failure = spawn(&child, (char *const *)words, (char *const *)variables, descriptors);
  if (failure)
    raise_as(L, ERROR_OTHER, "%s: cannot start %s: %s", what, words[0], strerror(failure));
  enum ending ending = await_child(runtime, child, timeout);
  kill(-child, SIGKILL);
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      raise_as(L, ERROR_OTHER, "%s: cannot learn how the process ended: %s", what, strerror(errno));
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
  static const luaL_Reg functions[] = {
      {"run_process", core_run_process}, {"die_with_parent", core_die_with_parent}, {NULL, NULL}};
  set_functions(L, functions);
}
