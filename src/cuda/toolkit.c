#include "cuda/toolkit.h"

const struct entry_point nvrtc_entry_points[] = {
#define ENTRY(function)                                                                            \
  {.name = "nvrtc" #function, .offset = offsetof(struct nvrtc_functions, function)},
    NVRTC_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};

const struct entry_point jitlink_entry_points[] = {
#define ENTRY(function, parameters)                                                                \
  {.name = "nvJitLink" #function, .offset = offsetof(struct jitlink_functions, function)},
    JITLINK_FUNCTIONS(ENTRY)
#undef ENTRY
        {0}};
