#include "cuda/png.h"

#include <string.h>

enum { IMAGE_VERSION = 1 };
enum { FORMAT_ALPHA = 1, FORMAT_COLOR = 2, FORMAT_PALETTE = 8 };

/* png_image */
struct image {
  void *opaque;
  uint32_t version, width, height, format, flags, palette_colors, status;
  char message[PNG_MESSAGE_SIZE];
};

static int (*write_to_stdio)(struct image *image, FILE *file, int narrows, const void *pixels,
                             int32_t row_stride, const void *palette);

bool png_open(struct library *library) {
  static const struct entry_point entry_points[] = {{.name = "png_image_write_to_stdio"}, {0}};
  static struct process_library wanted = {entry_points, .functions = (void *)&write_to_stdio};
  return library_open_once(&wanted, "libpng16.so.16", library);
}

bool png_write(FILE *file, const struct png_pixels *pixels, char message[PNG_MESSAGE_SIZE]) {
  struct image image = {.version = IMAGE_VERSION, .width = pixels->width, .height = pixels->height};
  if (pixels->palette) {
    image.format = FORMAT_COLOR | FORMAT_PALETTE;
    image.palette_colors = PNG_PALETTE_COLORS;
  } else if (pixels->channels > 1) {
    image.format = FORMAT_COLOR | (pixels->channels == 4 ? FORMAT_ALPHA : 0);
  }
  bool written = write_to_stdio(&image, file, false, pixels->bytes, 0, pixels->palette);
  memcpy(message, image.message, sizeof image.message);
  return written;
}
