/* Streams, events and graphs. Queued work runs only as far as a wait demands. */
#include "fake.h"

/* A caller that asks this many times in a row is waiting, and not just looking. */
#define POLLS_THAT_WAIT 8

struct queue {
  struct operation *first, *last;
};

/* A destroyed stream's record stays, because its work and its events live on. */
struct CUstream_st {
  CUcontext context;
  CUstream next;
  struct queue queue;
  uint64_t queued, done;
  CUgraph capture;
  bool unjoined;
};

struct CUevent_st {
  CUcontext context;
  CUstream stream;
  uint64_t count;
  CUgraph capture;
  bool timing;
};

struct CUgraph_st {
  CUcontext context;
  CUstream origin;
  struct queue queue;
};

static CUstream streams;
static _Thread_local int captures;

static void append(struct queue *queue, const struct operation *operation) {
  struct operation *copy = malloc(sizeof *copy);
  *copy = *operation;
  copy->next = NULL;
  *(queue->first ? &queue->last->next : &queue->first) = copy;
  queue->last = copy;
}

static void count_pending(const struct operation *operation, int change) {
  for (size_t i = 0; i < operation->block_count; i++) {
    struct block *block = find_block(operation->blocks[i].address);
    if (!block || block->id != operation->blocks[i].id)
      misuse("work uses memory that has been freed");
    block->pending += (size_t)change;
  }
  if (operation->module)
    module_note_pending(operation->module, change);
  fake.queued += change;
}

static CUstream new_stream(void) {
  CUstream stream = new_handle(STREAM, sizeof *stream);
  stream->next = streams;
  return streams = stream;
}

static CUstream resolve(CUstream stream) {
  static CUstream legacy[4];
  if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
    require_live(stream);
    return stream;
  }
  CUstream *slot = &legacy[current_context->device];
  if (!*slot) {
    *slot = new_stream();
    fake.live[STREAM]--;
  }
  return *slot;
}

void enqueue(CUstream stream, const struct operation *operation) {
  stream = resolve(stream);
  require_here(stream);
  if (stream->capture) {
    append(&stream->capture->queue, operation);
    stream->unjoined = true;
    return;
  }
  count_pending(operation, 1);
  append(&stream->queue, operation);
  stream->queued++;
}

static void run_fill(const struct operation *fill) {
  char *target = host_view(fill->target);
  /* Writing only what differs leaves the untouched pages of a huge block unmapped. */
  static const char zeros[4096];
  for (size_t at = 0; at < fill->size; at += fill->width)
    if (fill->value == 0 && fill->size - at >= sizeof zeros &&
        memcmp(target + at, zeros, sizeof zeros) == 0)
      at += sizeof zeros - fill->width;
    else
      memcpy(target + at, &fill->value, fill->width);
}

static void run_until(CUstream stream, uint64_t count) {
  while (stream->done < count) {
    struct operation *operation = stream->queue.first;
    if (operation->kind == WAIT)
      run_until(operation->awaited, operation->awaited_count);
    else if (operation->kind == COPY)
      memmove(host_view(operation->target), host_view(operation->source), operation->size);
    else if (operation->kind == SET)
      run_fill(operation);
    count_pending(operation, -1);
    stream->queue.first = operation->next;
    stream->done++;
    free(operation);
  }
}

void run_everything(void) {
  for (CUstream stream = streams; stream; stream = stream->next)
    run_until(stream, stream->queued);
}

long stream_backlog(CUstream stream) { return (long)(stream->queued - stream->done); }

void note_blocking_free(void) {
  if (captures)
    misuse("a free during a capture");
  fake.blocking_frees += fake.queued > 0;
}

static CUresult await(CUstream stream, uint64_t count, bool captured, bool blocks) {
  if (captured)
    misuse("a wait or query on captured work");
  if (!stream || stream->done >= count)
    return CUDA_SUCCESS;
  if (blocks && fake.held)
    misuse("a blocking wait on work that is held");
  if (!blocks && (fake.held || ++fake.polls < POLLS_THAT_WAIT))
    return CUDA_ERROR_NOT_READY;
  fake.polls = 0;
  run_until(stream, count);
  return CUDA_SUCCESS;
}

void block_unless_captured(CUstream stream) {
  stream = resolve(stream);
  if (!stream->capture)
    await(stream, stream->queued, false, true);
}

CUresult fake_CtxSynchronize(void) {
  BEGIN(CtxSynchronize);
  for (CUstream stream = streams; stream; stream = stream->next)
    if (stream->context == current_context)
      await(stream, stream->queued, stream->capture, true);
  return CUDA_SUCCESS;
}

CUresult fake_StreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  BEGIN(StreamCreateWithPriority);
  (void)flags, (void)priority;
  *stream = new_stream();
  return CUDA_SUCCESS;
}

CUresult fake_StreamDestroy(CUstream stream) {
  BEGIN(StreamDestroy);
  retire_handle(STREAM, stream);
  if (stream->capture)
    misuse("a stream destroyed during its capture");
  return CUDA_SUCCESS;
}

CUresult fake_StreamGetCtx(CUstream stream, CUcontext *context) {
  BEGIN(StreamGetCtx);
  *context = resolve(stream)->context;
  return CUDA_SUCCESS;
}

CUresult fake_StreamQuery(CUstream stream) {
  BEGIN(StreamQuery);
  stream = resolve(stream);
  return await(stream, stream->queued, stream->capture, false);
}

CUresult fake_StreamSynchronize(CUstream stream) {
  BEGIN(StreamSynchronize);
  stream = resolve(stream);
  return await(stream, stream->queued, stream->capture, true);
}

CUresult fake_StreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  BEGIN(StreamWaitEvent);
  (void)flags;
  stream = resolve(stream);
  require_live(event);
  if (event->capture ? event->stream->capture != event->capture : stream->capture != NULL)
    misuse("a wait across the edge of a capture");
  if (event->capture) {
    stream->capture = event->capture;
    stream->unjoined = true;
    event->stream->unjoined &= stream != event->capture->origin;
  } else if (event->stream) {
    enqueue(stream, &(struct operation){
                        .kind = WAIT, .awaited = event->stream, .awaited_count = event->count});
  }
  return CUDA_SUCCESS;
}

CUresult fake_EventCreate(CUevent *event, unsigned flags) {
  BEGIN(EventCreate);
  *event = new_handle(EVENT, sizeof **event);
  (*event)->timing = !(flags & CU_EVENT_DISABLE_TIMING);
  return CUDA_SUCCESS;
}

CUresult fake_EventDestroy(CUevent event) {
  BEGIN(EventDestroy);
  retire_handle(EVENT, event);
  free(event);
  return CUDA_SUCCESS;
}

CUresult fake_EventRecord(CUevent event, CUstream stream) {
  BEGIN(EventRecord);
  stream = resolve(stream);
  require_here(stream);
  require_here(event);
  *event =
      (struct CUevent_st){event->context, stream, stream->queued, stream->capture, event->timing};
  return CUDA_SUCCESS;
}

CUresult fake_EventQuery(CUevent event) {
  BEGIN(EventQuery);
  require_live(event);
  return await(event->stream, event->count, event->capture, false);
}

CUresult fake_EventSynchronize(CUevent event) {
  BEGIN(EventSynchronize);
  require_live(event);
  return await(event->stream, event->count, event->capture, true);
}

/* Each operation "takes" a millisecond. */
CUresult fake_EventElapsedTime(float *milliseconds, CUevent start, CUevent finish) {
  BEGIN(EventElapsedTime);
  require_here(start);
  require_here(finish);
  if (!start->timing || !finish->timing || start->stream->done < start->count ||
      finish->stream->done < finish->count)
    misuse("the time between events that are untimed or unfinished");
  *milliseconds = (float)finish->count - (float)start->count;
  return CUDA_SUCCESS;
}

CUresult fake_StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  BEGIN(StreamBeginCapture);
  (void)mode;
  require_here(stream);
  if (stream->capture)
    misuse("a nested capture");
  stream->capture = new_handle(GRAPH, sizeof *stream->capture);
  stream->capture->origin = stream;
  captures++;
  return CUDA_SUCCESS;
}

CUresult fake_ThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  static _Thread_local CUstreamCaptureMode thread_mode;
  CUstreamCaptureMode before = thread_mode;
  thread_mode = *mode;
  *mode = before;
  return CUDA_SUCCESS;
}

static void destroy_graph(CUgraph graph) {
  retire_handle(GRAPH, graph);
  for (struct operation *next; graph->queue.first; graph->queue.first = next) {
    next = graph->queue.first->next;
    free(graph->queue.first);
  }
  free(graph);
}

/* Like the driver, it ends the capture even when it fails. */
CUresult fake_StreamEndCapture(CUstream origin, CUgraph *graph) {
  LOCK();
  CUresult result = begin_call(CALL_StreamEndCapture, true);
  require_here(origin);
  *graph = origin->capture;
  if (!*graph || (*graph)->origin != origin)
    misuse("the end of a capture that this stream did not begin");
  for (CUstream stream = streams; stream; stream = stream->next) {
    if (stream->capture != *graph)
      continue;
    if (stream != origin && stream->unjoined)
      result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    stream->capture = NULL;
  }
  captures--;
  if (result != CUDA_SUCCESS) {
    destroy_graph(*graph);
    *graph = NULL;
  }
  return result;
}

CUresult fake_GraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                        unsigned long long flags) {
  BEGIN(GraphInstantiateWithFlags);
  (void)flags;
  require_here(graph);
  CUgraph copy = new_handle(GRAPH, sizeof *copy);
  for (const struct operation *operation = graph->queue.first; operation;
       operation = operation->next)
    append(&copy->queue, operation);
  *executable = (CUgraphExec)copy;
  return CUDA_SUCCESS;
}

CUresult fake_GraphDestroy(CUgraph graph) {
  BEGIN(GraphDestroy);
  destroy_graph(graph);
  return CUDA_SUCCESS;
}

CUresult fake_GraphExecDestroy(CUgraphExec executable) {
  BEGIN(GraphExecDestroy);
  destroy_graph((CUgraph)executable);
  return CUDA_SUCCESS;
}

CUresult fake_GraphLaunch(CUgraphExec executable, CUstream stream) {
  BEGIN(GraphLaunch);
  require_here(executable);
  for (const struct operation *operation = ((CUgraph)executable)->queue.first; operation;
       operation = operation->next)
    enqueue(stream, operation);
  return CUDA_SUCCESS;
}
