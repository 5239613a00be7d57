#include "runtime/profiling/recording.h"

#include "runtime/growth.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Calls outnumber work where they are captured, or pass through CUDA's runtime library. */
#define MOST_CALLS_PER_WORK 4

static int compare_texts(const void *left, const void *right) { return strcmp(left, right); }

const char *recording_keep_text(struct recording *recording, const char *text) {
  if (!text)
    return NULL;
  char **known = (char **)tfind(text, &recording->texts, compare_texts);
  if (known)
    return *known;
  char *copy = strdup(text);
  if (copy && tsearch(copy, &recording->texts, compare_texts))
    return copy;
  free(copy);
  return NULL;
}

void recording_add_work(struct recording *recording, struct activity work) {
  /* Work that had not ended, or for whose times the device had no room, comes with zeros. */
  bool is_whole = work.start != 0 && work.end >= work.start;
  struct activity *list = NULL;
  if (is_whole && recording->work_count < recording->limit) {
    work.name = recording_keep_text(recording, work.name);
    if (work.name)
      list =
          with_room(recording->work, &recording->work_room, recording->work_count + 1, sizeof work);
  }
  if (!list) {
    recording->dropped++;
    return;
  }
  recording->work = list;
  list[recording->work_count++] = work;
}

void recording_add_call(struct recording *recording, struct queuing_call call) {
  if (recording->call_count == MOST_CALLS_PER_WORK * recording->limit)
    return;
  struct queuing_call *list =
      with_room(recording->calls, &recording->call_room, recording->call_count + 1, sizeof call);
  if (!list)
    return;
  recording->calls = list;
  list[recording->call_count++] = call;
}

/* Ids wrap around, and those of one profile are close together. */
static int compare_ids(const void *id, const void *call) {
  return (int32_t)(*(const uint32_t *)id - ((const struct queuing_call *)call)->id);
}

const struct queuing_call *recording_find_call(const struct recording *recording, uint32_t id) {
  if (!recording->calls)
    return NULL;
  return bsearch(&id, recording->calls, recording->call_count, sizeof *recording->calls,
                 compare_ids);
}

static int compare_starts(const void *left, const void *right) {
  const struct activity *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

/* Work in a body has no call, and takes that of its graph's latest work. There is some: the kernel
   that decides on a body runs before it, and one graph's replays never overlap. */
static uint32_t call_of_body(const struct activity *first, const struct activity *work) {
  for (const struct activity *earlier = work; earlier > first;)
    if ((--earlier)->graph == work->graph)
      return earlier->call_id;
  return NO_CALL;
}

void recording_complete(struct recording *recording) {
  struct activity *list = recording->work;
  if (!list)
    return;
  qsort(list, recording->work_count, sizeof *list, compare_starts);
  for (struct activity *work = list; work < list + recording->work_count; work++)
    if (work->call_id == NO_CALL && work->graph)
      work->call_id = call_of_body(list, work);
}

void recording_free(struct recording *recording) {
  tdestroy(recording->texts, free);
  free(recording->work);
  free(recording->calls);
  free(recording);
}
