#ifndef LUA_CUDA_RUNTIME_FILES_PACKING_H
#define LUA_CUDA_RUNTIME_FILES_PACKING_H

/* How a section of a file is kept. The last two are ZIP's, and have a CRC. */
enum packing { PACKING_PLAIN, PACKING_STORED, PACKING_DEFLATED };

#endif
