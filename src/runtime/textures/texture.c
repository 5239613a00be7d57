#include "runtime/textures/texture.h"

#include "runtime/reclaim.h"

#include <string.h>

/* An allowance for the driver's records, and for its rounding up to whole tiles. */
#define LEAST_TEXTURE_WEIGHT ((size_t)64 << 10)

static const CUarray_format array_formats[DTYPE_COUNT] = {
    [DTYPE_INT8] = CU_AD_FORMAT_SIGNED_INT8,   [DTYPE_UINT8] = CU_AD_FORMAT_UNSIGNED_INT8,
    [DTYPE_INT16] = CU_AD_FORMAT_SIGNED_INT16, [DTYPE_UINT16] = CU_AD_FORMAT_UNSIGNED_INT16,
    [DTYPE_INT32] = CU_AD_FORMAT_SIGNED_INT32, [DTYPE_UINT32] = CU_AD_FORMAT_UNSIGNED_INT32,
    [DTYPE_FLOAT16] = CU_AD_FORMAT_HALF,       [DTYPE_FLOAT32] = CU_AD_FORMAT_FLOAT};

static bool destroy_texture(struct resource *resource) {
  struct texture *texture = (struct texture *)resource;
  if (!DESTROY(texture->device, SurfObjectDestroy, &texture->surface_handle) ||
      !DESTROY(texture->device, TexObjectDestroy, &texture->handle) ||
      !GIVE_BACK(texture->device, ArrayDestroy, texture->storage))
    return false;
  resource_free(resource);
  return true;
}

static const struct resource_kind texture_kind = {
    .destroy = destroy_texture, .is_memory = true, .is_opaque = true};

static bool create_storage(struct texture *texture) {
  const struct texture_format *format = &texture->format;
  /* The driver tells the rank by which extents are 0. */
  const CUDA_ARRAY3D_DESCRIPTOR description = {
      .Width = format->extents[0],
      .Height = format->rank >= 2 ? format->extents[1] : 0,
      .Depth = format->rank >= 3 ? format->extents[2] : 0,
      .Format = array_formats[format->dtype],
      .NumChannels = (unsigned)format->channels,
      .Flags = format->is_writable ? CUDA_ARRAY3D_SURFACE_LDST : 0};
  if (CREATE(texture->device, Array3DCreate, &texture->storage, &description))
    return true;
  runtime_prefix_error(texture->resource.runtime,
                       "cannot allocate %zu bytes on device %d: ", texture_bytes(format),
                       texture->device->ordinal);
  return false;
}

static void describe_sampling(const struct texture *texture, CUDA_TEXTURE_DESC *description) {
  const struct sampling *sampling = &texture->sampling;
  *description = (CUDA_TEXTURE_DESC){.filterMode = sampling->filter, .maxAnisotropy = 1};
  memcpy(description->addressMode, sampling->address, sizeof sampling->address);
  memcpy(description->borderColor, sampling->border, sizeof sampling->border);
  if (sampling->normalized)
    description->flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!dtype_is_float(texture->format.dtype) && !sampling->as_float)
    description->flags |= CU_TRSF_READ_AS_INTEGER;
}

static bool create_handles(struct texture *texture) {
  CUDA_RESOURCE_DESC storage;
  memset(&storage, 0, sizeof storage); /* an initializer need not zero all of its union */
  storage.resType = CU_RESOURCE_TYPE_ARRAY;
  storage.res.array.hArray = texture->storage;
  CUDA_TEXTURE_DESC sampling;
  describe_sampling(texture, &sampling);
  return CREATE(texture->device, TexObjectCreate, &texture->handle, &storage, &sampling, NULL) &&
         (!texture->format.is_writable ||
          CREATE(texture->device, SurfObjectCreate, &texture->surface_handle, &storage));
}

struct texture *texture_new(struct device *device, const struct texture_format *format,
                            const struct sampling *sampling) {
  struct runtime *runtime = device->runtime;
  if (!runtime_outside_capture(runtime, "make a texture"))
    return NULL;
  reclaim(runtime);
  struct texture *texture = resource_new(runtime, &texture_kind, sizeof *texture);
  if (!texture)
    return NULL;
  texture->device = device;
  texture->format = *format;
  texture->sampling = *sampling;
  texture->resource.destroy_blocks = true;
  if (!create_storage(texture) || !create_handles(texture)) {
    resource_release(&texture->resource);
    return NULL;
  }
  resource_set_weight(&texture->resource, texture_bytes(format) + LEAST_TEXTURE_WEIGHT);
  return texture;
}

bool texture_reachable(const struct texture *texture, const struct device *device) {
  return texture->device == device ||
         FAIL(device->runtime, "the texture is on device %d, and the stream on device %d",
              texture->device->ordinal, device->ordinal);
}
