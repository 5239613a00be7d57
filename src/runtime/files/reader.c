#include "runtime/files/reader.h"

#include "runtime/memory/bulk_copy.h"
#include "runtime/memory/span.h"

#include <string.h>

#define TRUNCATED "the file is truncated"

static bool fail(struct file_reader *reader, const char *problem) {
  reader->problem = problem;
  return false;
}

bool reader_begin(struct file_reader *reader, uint64_t position, uint64_t size,
                  enum packing packing) {
  reader->problem = packing == PACKING_PLAIN ? NULL : zlib_open();
  if (reader->problem)
    return false;
  if (position > reader->file_size || size > reader->file_size - position)
    return fail(reader, TRUNCATED);
  reader->position = position;
  reader->end = position + size;
  reader->packing = packing;
  reader->crc = 0;
  if (packing != PACKING_DEFLATED)
    return true;
  struct zlib_stream *inflater = &reader->inflater;
  inflater->input_left = 0;
  reader->inflated_all = false;
  int result = inflater->state
                   ? zlib.inflateReset(inflater)
                   : zlib.inflateInit2_(inflater, ZLIB_RAW_WINDOW, ZLIB_VERSION, sizeof *inflater);
  return result == ZLIB_OK || fail(reader, zlib.zError(result));
}

static bool read_here(struct file_reader *reader, char *target, size_t size) {
  int failure = bulk_read(target, reader->descriptor, reader->position, size);
  return !failure || fail(reader, failure == BULK_END_OF_FILE ? TRUNCATED : strerror(failure));
}

static bool read_through_buffer(struct file_reader *reader, char *target, size_t size) {
  if (reader->position < reader->ahead_position || reader->position + size > reader->ahead_end) {
    size_t ahead = smaller(reader->file_size - reader->position, sizeof reader->ahead);
    reader->ahead_position = reader->ahead_end = reader->position;
    if (!read_here(reader, reader->ahead, ahead))
      return false;
    reader->ahead_end += ahead;
  }
  memcpy(target, reader->ahead + (reader->position - reader->ahead_position), size);
  return true;
}

static bool read_from_file(struct file_reader *reader, char *target, size_t size) {
  if (size > reader->end - reader->position)
    return fail(reader, TRUNCATED);
  bool is_small = size <= sizeof reader->ahead / 4;
  if (!(is_small ? read_through_buffer : read_here)(reader, target, size))
    return false;
  reader->position += size;
  return true;
}

/* Takes what it inflates from `*wanted`, which stays above zero only if the data has ended. */
static bool inflate_into(struct file_reader *reader, char *target, size_t *wanted) {
  struct zlib_stream *inflater = &reader->inflater;
  inflater->output = target;
  while (*wanted > 0 && !reader->inflated_all) {
    if (inflater->input_left == 0) {
      size_t size = smaller(reader->end - reader->position, sizeof reader->input);
      if (!read_from_file(reader, reader->input, size))
        return false;
      inflater->input = reader->input;
      inflater->input_left = (unsigned)size;
    }
    size_t room = smaller(*wanted, ZLIB_LONGEST);
    inflater->output_left = (unsigned)room;
    int result = zlib.inflate(inflater, ZLIB_NO_FLUSH);
    *wanted -= room - inflater->output_left;
    if (result == ZLIB_STREAM_END)
      reader->inflated_all = true;
    else if (result == ZLIB_NO_PROGRESS)
      return fail(reader, "the compressed data is truncated");
    else if (result != ZLIB_OK)
      return fail(reader,
                  inflater->message ? "the compressed data is damaged" : zlib.zError(result));
  }
  return true;
}

bool reader_read(struct file_reader *reader, char *target, size_t size) {
  if (reader->packing == PACKING_DEFLATED) {
    size_t wanted = size;
    if (!inflate_into(reader, target, &wanted))
      return false;
    if (wanted > 0)
      return fail(reader, "the compressed data inflates to less than its stated size");
  } else if (!read_from_file(reader, target, size)) {
    return false;
  }
  if (reader->packing != PACKING_PLAIN)
    reader->crc = zlib.crc32_z(reader->crc, target, size);
  return true;
}

bool reader_finish(struct file_reader *reader) {
  char surplus;
  size_t wanted = 1;
  if (reader->packing == PACKING_DEFLATED && !inflate_into(reader, &surplus, &wanted))
    return false;
  return wanted == 1 || fail(reader, "the compressed data inflates to more than its stated size");
}

void reader_close(struct file_reader *reader) {
  if (reader->inflater.state)
    zlib.inflateEnd(&reader->inflater);
}
