#include "runtime/streams/partition.h"

#include "runtime/kernels/plan.h"

#include <stdlib.h>
#include <string.h>

/* Newer headers give meaning to more of its bytes. Only the count, which never moved, is read. */
_Static_assert(sizeof(CUdevResource) == 144 && offsetof(CUdevResource, sm.smCount) == 96,
               "CUdevResource is not as the entry points of CUDA 12.4 take it");

/* Older drivers can neither join groups nor make a stream in a green context. */
#define LEAST_DRIVER_VERSION 12050

/* The largest cluster that is sure to fit in a group that is smaller than the portable size. */
#define PAIR 2

struct kept_partition {
  struct kept_partition *next;
  struct split_share share;
  struct partition partition;
};

struct partitions {
  struct kept_partition *kept;
  CUdevResource whole;
  struct groups groups;
  CUdevResource *splits[]; /* by the groups taken: those groups and then the rest, or NULL */
};

static bool check_driver(struct runtime *runtime) {
  int version = driver_started_version();
  return version >= LEAST_DRIVER_VERSION ||
         FAIL_AS(runtime, ERROR_OTHER,
                 "confining a stream needs a driver for CUDA 12.5 or later, and this one is for "
                 "CUDA %d.%d",
                 version / 1000, version % 1000 / 10);
}

/* Asked for groups of one multiprocessor, the driver makes the smallest that it can. */
static struct partitions *new_partitions(struct device *device) {
  CUdevResource whole = {0}, group = {0};
  unsigned count = 0, one = 1;
  if (!check_driver(device->runtime) ||
      !CALL(device, DeviceGetDevResource, device->handle, &whole, CU_DEV_RESOURCE_TYPE_SM) ||
      !CALL(device, DevSmResourceSplitByCount, NULL, &count, &whole, NULL, 0, 1) ||
      !CALL(device, DevSmResourceSplitByCount, &group, &one, &whole, NULL, 0, 1))
    return NULL;
  struct partitions *partitions = runtime_calloc(
      device->runtime, 1, sizeof *partitions + (count + 1) * sizeof(CUdevResource *));
  if (partitions)
    *partitions =
        (struct partitions){.whole = whole, .groups = {(int)count, (int)group.sm.smCount}};
  return partitions;
}

bool partition_groups(struct device *device, struct groups *groups) {
  if (!device->partitions)
    device->partitions = new_partitions(device);
  if (device->partitions)
    *groups = device->partitions->groups;
  return device->partitions != NULL;
}

/* One split into all the groups would not do: some multiprocessors belong to no group, and the
   driver may refuse to join those with groups. */
static CUdevResource *split_taking(struct device *device, int taken) {
  struct partitions *partitions = device->partitions;
  if (partitions->splits[taken])
    return partitions->splits[taken];
  unsigned count = (unsigned)taken;
  CUdevResource *split = runtime_calloc(device->runtime, count + 1, sizeof *split);
  if (split && CALL(device, DevSmResourceSplitByCount, split, &count, &partitions->whole,
                    split + taken, 0, (unsigned)partitions->groups.size))
    return partitions->splits[taken] = split;
  free(split);
  return NULL;
}

static bool count_multiprocessors(struct device *device, struct partition *partition) {
  CUdevResource granted = {0};
  if (!CALL(device, GreenCtxGetDevResource, partition->context, &granted, CU_DEV_RESOURCE_TYPE_SM))
    return false;
  partition->multiprocessors = (int)granted.sm.smCount;
  return true;
}

/* A group's multiprocessors can share a cluster. Whether two groups' can differs from card to card,
   even of one model, so no partition promises more than the portable size. */
static void promise_clusters(struct partition *partition, struct groups groups) {
  partition->largest_cluster = groups.size >= PORTABLE_CLUSTER_SIZE ? PORTABLE_CLUSTER_SIZE : PAIR;
  partition->cluster_groups = groups.count * (groups.size / partition->largest_cluster);
}

static bool make_partition(struct device *device, struct split_share share,
                           struct partition *partition) {
  struct groups groups = device->partitions->groups;
  bool is_rest = share.count == 0;
  groups.count = is_rest ? groups.count - share.taken : share.count;
  promise_clusters(partition, groups);
  CUdevResource *split = split_taking(device, share.taken);
  CUdevResourceDesc description = NULL; /* the driver has no call that frees one */
  if (!split ||
      !CREATE(device, DevResourceGenerateDesc, &description,
              split + (is_rest ? share.taken : share.first), is_rest ? 1 : (unsigned)share.count) ||
      !CREATE(device, GreenCtxCreate, &partition->context, description, device->handle,
              CU_GREEN_CTX_DEFAULT_STREAM))
    return false;
  if (count_multiprocessors(device, partition))
    return true;
  cu.GreenCtxDestroy(partition->context);
  return false;
}

bool partition_get(struct device *device, struct split_share share, struct partition *partition) {
  struct groups groups;
  /* Making a green context might wait for the device, which would ruin a capture. */
  if (!runtime_outside_capture(device->runtime, "make a confined stream") ||
      !partition_groups(device, &groups))
    return false;
  if (share.taken + (share.count == 0) > groups.count || share.first + share.count > share.taken)
    return FAIL(device->runtime, "device %d has no %d groups from group %d on, in a split of %d",
                device->ordinal, share.count, share.first, share.taken);
  struct kept_partition *kept = device->partitions->kept;
  while (kept && memcmp(&kept->share, &share, sizeof share) != 0)
    kept = kept->next;
  if (!kept) {
    kept = runtime_calloc(device->runtime, 1, sizeof *kept);
    if (!kept || !make_partition(device, share, &kept->partition)) {
      free(kept);
      return false;
    }
    kept->share = share;
    kept->next = device->partitions->kept;
    device->partitions->kept = kept;
  }
  *partition = kept->partition;
  return true;
}

static const struct partition *find_kept(const struct device *device, CUgreenCtx context) {
  const struct kept_partition *kept =
      device && device->partitions ? device->partitions->kept : NULL;
  while (kept && kept->partition.context != context)
    kept = kept->next;
  return kept ? &kept->partition : NULL;
}

struct device *partition_of_stream(struct device *reporter, CUstream handle,
                                   struct partition *partition) {
  struct runtime *runtime = reporter->runtime;
  *partition = (struct partition){0};
  if (!ASK(reporter, StreamGetGreenCtx, handle, &partition->context) || !partition->context)
    return NULL;
  for (int ordinal = 0; ordinal < runtime->device_count; ordinal++) {
    const struct partition *own = find_kept(runtime->devices[ordinal], partition->context);
    if (own) {
      *partition = *own;
      return runtime->devices[ordinal];
    }
  }
  CUdevice ordinal = 0;
  struct device *device =
      ASK(reporter, StreamGetDevice, handle, &ordinal) ? runtime_device(runtime, ordinal) : NULL;
  if (!device || !count_multiprocessors(device, partition))
    return NULL;
  /* Of a host's context we know only the count, and take it to be in the usual groups. */
  promise_clusters(partition, (struct groups){1, partition->multiprocessors});
  return device;
}

void partitions_free(struct device *device) {
  struct partitions *partitions = device->partitions;
  if (!partitions)
    return;
  for (struct kept_partition *kept; (kept = partitions->kept); free(kept)) {
    partitions->kept = kept->next;
    if (!device_lost(device))
      cu.GreenCtxDestroy(kept->partition.context);
  }
  for (int taken = 1; taken <= partitions->groups.count; taken++)
    free(partitions->splits[taken]);
  free(partitions);
}
