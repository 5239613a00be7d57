#include "runtime/streams/failure.h"

#include "runtime/kernels/launch_config.h"
#include "runtime/streams/report.h"

#include <stdlib.h>

/* As Lua prints a number. */
static int print_value(char *text, size_t room, char kind, long long bits) {
  if (kind == LUA_CUDA_REPORT_INTEGER)
    return snprintf(text, room, "%lld", bits);
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  size_t length = (size_t)snprintf(text, room, "%.14g", value);
  bool looks_whole = strspn(text, "-0123456789") == length;
  return (int)length + (looks_whole ? snprintf(text + length, room - length, ".0") : 0);
}

static struct size_text position_text(const unsigned position[3]) {
  return size_text((uint32_t[]){position[0] + 1, position[1] + 1, position[2] + 1});
}

void failure_describe(struct failure *failure, const struct lua_cuda_report *filled) {
  char *end = failure->message, *limit = end + sizeof failure->message;
  for (int i = 0, printed = 0; i < LUA_CUDA_REPORT_TEXT_BYTES && filled->text[i]; i++) {
    char byte = filled->text[i];
    if (byte != LUA_CUDA_REPORT_INTEGER && byte != LUA_CUDA_REPORT_DOUBLE)
      *end++ = byte;
    else if (printed < 2)
      end += print_value(end, (size_t)(limit - end), byte, filled->values[printed++]);
    else
      *end++ = '?';
  }
  snprintf(end, (size_t)(limit - end), " (thread %s of block %s)",
           position_text(filled->thread).text, position_text(filled->block).text);
  failure->number = filled->number;
}

void failure_assign(struct failure **holder, struct failure *failure) {
  if (*holder == failure)
    return;
  if (failure)
    failure->references++;
  if (*holder && --(*holder)->references == 0)
    free(*holder);
  *holder = failure;
}

static bool is_unraised(const struct failure *failure) { return failure && failure->report; }

/* No write removes the poison of a failure that the program has yet to hear of. */
static void note_write(struct resource *tracker, struct failure *cause) {
  if (!is_unraised(tracker->poison))
    failure_assign(&tracker->poison, cause);
}

void poison_written(struct failure *failure, const struct stream *stream, uint64_t first) {
  LIST_EACH (at, &stream->device->runtime->live) {
    struct resource *tracker = CONTAINER(at, struct resource, link);
    for (unsigned i = 0; i < tracker->stamp_count; i++)
      if (tracker->stamps[i].stream == stream && tracker->stamps[i].any.written >= first)
        note_write(tracker, failure);
  }
}

/* The poison that a use brings in. Work may read what it writes, so a write brings it in too until
   the failure is raised; after that, a write is how the user gets rid of it. A compiled program is
   the tracker of its variables, but their poison does not spoil every launch of its kernels. */
static struct failure *poison_read(const struct use *use) {
  struct failure *poison = use->resource->tracker->poison;
  return use->resource->kind->is_memory && (!use->writes || is_unraised(poison)) ? poison : NULL;
}

void poison_spread(const struct stream *stream, const struct use *uses, size_t count) {
  struct failure *cause = stream_failure(stream, stream->submitted);
  for (size_t i = 0; !cause && i < count; i++)
    cause = poison_read(&uses[i]);
  for (size_t i = 0; i < count; i++)
    if (uses[i].writes)
      note_write(uses[i].resource->tracker, cause);
}

void poison_overwrite(struct resource *tracker) { note_write(tracker, NULL); }

bool poison_check(const struct resource *tracker) {
  const struct failure *failure = tracker->poison;
  if (!failure)
    return true;
  runtime_set_error(tracker->runtime, failure_kind(failure),
                    failure->is_of_collective
                        ? "the array's contents come from a failed collective: %s"
                        : "the array's contents come from a failed kernel: %s",
                    failure->message);
  if (failure->report)
    report_retire(failure->report);
  return false;
}
