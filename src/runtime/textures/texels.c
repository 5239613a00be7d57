#include "runtime/textures/texels.h"

#include "runtime/reclaim.h"
#include "runtime/streams/capture.h"
#include "runtime/streams/submission.h"

/* The driver cannot fill a CUDA array, so zeros are copied in, about this many at a time. */
#define ZERO_BYTES ((size_t)16 << 20)

/* A layer is a row of a 2-D texture, a plane of a 3-D one, and all of a 1-D one. */
static size_t layer_bytes(const struct texture_format *format) {
  return texture_bytes(format) / format->extents[format->rank == 3 ? 2 : 1];
}

static CUDA_MEMCPY3D describe_copy(const struct texture *texture, enum direction direction,
                                   const struct span *memory, size_t first_layer) {
  const struct texture_format *format = &texture->format;
  bool is_volume = format->rank == 3;
  size_t layers = memory->size / layer_bytes(format);
  CUDA_MEMCPY3D copy = {.WidthInBytes = format->extents[0] * texel_bytes(format),
                        .Height = is_volume ? format->extents[1] : layers,
                        .Depth = is_volume ? layers : 1};
  if (direction == INTO_TEXTURE) {
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = (CUdeviceptr)span_address(memory);
    copy.srcPitch = copy.WidthInBytes;
    copy.srcHeight = copy.Height;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = texture->storage;
    *(is_volume ? &copy.dstZ : &copy.dstY) = first_layer;
  } else {
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = (CUdeviceptr)span_address(memory);
    copy.dstPitch = copy.WidthInBytes;
    copy.dstHeight = copy.Height;
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = texture->storage;
    *(is_volume ? &copy.srcZ : &copy.srcY) = first_layer;
  }
  return copy;
}

/* `memory` is on the texture's device, and holds whole layers. */
static bool copy_layers(struct texture *texture, enum direction direction,
                        const struct span *memory, size_t first_layer, struct stream *stream) {
  if (!allocation_settle(memory->allocation, stream))
    return false;
  struct use uses[] = {texture_use(texture, direction == INTO_TEXTURE),
                       span_use(memory, direction == OUT_OF_TEXTURE)};
  uses[0].ordered = uses[1].ordered = true;
  capture_make_rigid(stream->device->runtime);
  const CUDA_MEMCPY3D copy = describe_copy(texture, direction, memory, first_layer);
  return stream_begin(stream, uses, 2) &&
         stream_end(stream, CALL(stream->device, Memcpy3DAsync, &copy, stream->handle));
}

static bool copy_through_temporary(struct texture *texture, enum direction direction,
                                   struct view view, struct stream *stream) {
  size_t size = texture_bytes(&texture->format);
  struct allocation *memory = allocation_new_temporary(MEMORY_DEVICE, stream, size);
  if (!memory)
    return false;
  struct view packed = {.origin = {memory, .size = size, .ordered = true}, .dtype = view.dtype};
  layout_row_major(&packed.layout, &view.layout.shape);
  view.origin.ordered = true;
  bool copied = (direction != INTO_TEXTURE || view_copy(&packed, &view, stream)) &&
                copy_layers(texture, direction, &packed.origin, 0, stream) &&
                (direction != OUT_OF_TEXTURE || view_copy(&view, &packed, stream));
  resource_release(&memory->resource);
  return copied;
}

/* The driver would refuse only once it instantiates the graph, and would not say why. */
static bool is_outside_body(struct runtime *runtime) {
  return !runtime->capture || !capture_is_in_body(runtime->capture) ||
         FAIL(runtime, "the body of a loop or a branch cannot copy to or from a texture: "
                       "launch a kernel that uses texture:surface()");
}

bool texels_copy(struct texture *texture, enum direction direction, const struct view *view,
                 struct stream *stream) {
  struct span bounds = view_bounds(view);
  struct allocation *memory = bounds.allocation;
  if (!is_outside_body(texture->resource.runtime) || !texture_reachable(texture, stream->device) ||
      !allocation_settle(memory, stream))
    return false;
  reclaim_sometimes(texture->resource.runtime);
  bool is_direct = memory->kind == MEMORY_DEVICE && memory->device == texture->device &&
                   layout_is_contiguous(&view->layout) &&
                   (uintptr_t)span_address(&bounds) % texel_bytes(&texture->format) == 0;
  return is_direct ? copy_layers(texture, direction, &bounds, 0, stream)
                   : copy_through_temporary(texture, direction, *view, stream);
}

bool texels_zero(struct texture *texture, struct stream *stream) {
  size_t total = texture_bytes(&texture->format), layer = layer_bytes(&texture->format);
  size_t size = smaller(total, (ZERO_BYTES + layer - 1) / layer * layer);
  struct span zeros = {allocation_new_temporary(MEMORY_DEVICE, stream, size), .size = size};
  if (!zeros.allocation)
    return false;
  bool zeroed = transfer_fill(&zeros, &(char){0}, 1, stream);
  for (size_t done = 0; zeroed && done < total; done += size) {
    struct span part = span_part(&zeros, 0, smaller(size, total - done));
    zeroed = copy_layers(texture, INTO_TEXTURE, &part, done / layer, stream);
  }
  resource_release(&zeros.allocation->resource);
  return zeroed;
}
