#include "runtime/files/writer.h"

#include "runtime/memory/span.h"

#include <errno.h>
#include <string.h>

/* zlib's defaults, which NumPy uses too. */
enum { LEVEL = 6, METHOD = 8, MEMORY = 8, STRATEGY = 0 };

static bool fail(struct file_writer *writer, const char *problem) {
  writer->problem = problem;
  return false;
}

bool writer_begin(struct file_writer *writer, enum packing packing) {
  writer->problem = packing == PACKING_PLAIN ? NULL : zlib_open();
  if (writer->problem)
    return false;
  writer->packing = packing;
  writer->crc = 0;
  if (packing != PACKING_DEFLATED)
    return true;
  struct zlib_stream *deflater = &writer->deflater;
  int result = deflater->state
                   ? zlib.deflateReset(deflater)
                   : zlib.deflateInit2_(deflater, LEVEL, METHOD, ZLIB_RAW_WINDOW, MEMORY, STRATEGY,
                                        ZLIB_VERSION, sizeof *deflater);
  return result == ZLIB_OK || fail(writer, zlib.zError(result));
}

static bool write_to_file(struct file_writer *writer, const char *bytes, size_t size) {
  return fwrite(bytes, 1, size, writer->file) == size || fail(writer, strerror(errno));
}

static bool write_deflated(struct file_writer *writer, const char *bytes, size_t size, int flush) {
  struct zlib_stream *deflater = &writer->deflater;
  deflater->input = bytes;
  deflater->input_left = (unsigned)size;
  do {
    deflater->output = writer->output;
    deflater->output_left = sizeof writer->output;
    int result = zlib.deflate(deflater, flush);
    if (result < ZLIB_OK && result != ZLIB_NO_PROGRESS)
      return fail(writer, zlib.zError(result));
    if (!write_to_file(writer, writer->output, sizeof writer->output - deflater->output_left))
      return false;
  } while (deflater->output_left == 0);
  return true;
}

bool writer_write(struct file_writer *writer, const char *bytes, size_t size) {
  for (size_t done = 0; done < size; done += ZLIB_LONGEST) {
    size_t piece = smaller(size - done, ZLIB_LONGEST);
    if (writer->packing != PACKING_PLAIN)
      writer->crc = zlib.crc32_z(writer->crc, bytes + done, piece);
    if (writer->packing == PACKING_DEFLATED
            ? !write_deflated(writer, bytes + done, piece, ZLIB_NO_FLUSH)
            : !write_to_file(writer, bytes + done, piece))
      return false;
  }
  return true;
}

bool writer_finish(struct file_writer *writer) {
  bool was_deflating = writer->packing == PACKING_DEFLATED;
  writer->packing = PACKING_PLAIN;
  return !was_deflating || write_deflated(writer, NULL, 0, ZLIB_FINISH);
}

void writer_close(struct file_writer *writer) {
  if (writer->deflater.state)
    zlib.deflateEnd(&writer->deflater);
}
