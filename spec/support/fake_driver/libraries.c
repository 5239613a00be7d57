/* Stand-ins for cuBLASLt and cuFFT, whose real selves need the real driver. They compute nothing,
   but abort if work would leave its allocations. Every plan needs a workspace, and one of cuFFT's
   holds device memory too. */
#include "cuda/math_libraries.h"
#include "fake.h"

/* NOLINTBEGIN(*-non-const-parameter,misc-unused-parameters): the signatures are NVIDIA's */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DECLARE_BLAS(name, parameters) EXPORT int cublasLt##name parameters;
#define DECLARE_FFT(name, parameters) EXPORT int cufft##name parameters;
BLAS_FUNCTIONS(DECLARE_BLAS)
FFT_FUNCTIONS(DECLARE_FFT)

enum { WORKSPACE_BYTES = 1 << 16, TABLE_BYTES = 1 << 20, MOST_PLANS = 4096, INTERNAL_ERROR = 5 };

static size_t size_of(int type) {
  static const size_t sizes[] = {[DATA_FLOAT32] = 4,   [DATA_FLOAT64] = 8,     [DATA_FLOAT16] = 2,
                                 [DATA_COMPLEX64] = 8, [DATA_COMPLEX128] = 16, [DATA_BFLOAT16] = 2};
  return sizes[type];
}

static void submit(CUstream stream, const void *const arrays[4], const size_t sizes[4]) {
  LOCK();
  struct operation operation = {.kind = NOTHING};
  for (int i = 0; i < 4; i++)
    if (sizes[i])
      use_block(&operation, arrays[i], sizes[i]);
  enqueue(stream, &operation);
}

/* Serves for a product, a layout and a preference. */
struct descriptor {
  int64_t attributes[16];
  int64_t element_size, rows, columns, pitch;
};

static int create(void **descriptor) {
  *descriptor = calloc(1, sizeof(struct descriptor));
  return *descriptor ? 0 : BLAS_ALLOC_FAILED;
}

#define DESCRIPTOR(sort)                                                                           \
  int cublasLt##sort##SetAttribute(void *target, int attribute, const void *value, size_t size) {  \
    memcpy(&((struct descriptor *)target)->attributes[attribute], value, size);                    \
    return 0;                                                                                      \
  }                                                                                                \
  int cublasLt##sort##Destroy(void *descriptor) {                                                  \
    free(descriptor);                                                                              \
    return 0;                                                                                      \
  }
DESCRIPTOR(MatmulDesc)
DESCRIPTOR(MatrixLayout)
DESCRIPTOR(MatmulPreference)

int cublasLtCreate(void **handle) {
  *handle = current_context;
  return 0;
}

int cublasLtMatmulDescCreate(void **product, int compute_type, int scale_type) {
  return create(product);
}

int cublasLtMatmulPreferenceCreate(void **preference) { return create(preference); }

int cublasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                               int64_t pitch) {
  if (rows < 1 || columns < 1 || columns > INT32_MAX || pitch < (int64_t)rows || pitch > INT32_MAX)
    misuse("a matrix that cuBLAS cannot take");
  if (create(layout) != 0)
    return BLAS_ALLOC_FAILED;
  *(struct descriptor *)*layout =
      (struct descriptor){{0}, (int64_t)size_of(type), (int64_t)rows, (int64_t)columns, pitch};
  return 0;
}

static int64_t extent(const struct descriptor *layout, bool columns) {
  return columns ? layout->columns : layout->rows;
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *product, void *a, void *b, void *c, void *d,
                                   void *preference, int wanted, struct blas_choice *choices,
                                   int *found) {
  const int64_t *attributes = ((struct descriptor *)product)->attributes;
  bool turn_a = attributes[BLAS_TRANSPOSE_A], turn_b = attributes[BLAS_TRANSPOSE_B];
  if (extent(a, turn_a) != extent(d, false) || extent(b, !turn_b) != extent(d, true) ||
      extent(a, !turn_a) != extent(b, turn_b))
    misuse("matrices whose shapes do not fit");
  *choices = (struct blas_choice){.workspace_size = WORKSPACE_BYTES};
  for (int i = 0; i < 4; i++)
    choices->algorithm[i] =
        (uint64_t)((struct descriptor *)preference)->attributes[BLAS_ALIGNMENT_A + i];
  *found = 1;
  return 0;
}

static size_t reach(const void *address, const struct descriptor *layout, uint64_t alignment) {
  int64_t stride = layout->attributes[BLAS_BATCH_STRIDE];
  if (((uintptr_t)address | (uint64_t)(stride * layout->element_size)) % alignment != 0)
    misuse("a matrix that is less aligned than was promised");
  return (size_t)(layout->element_size * ((layout->attributes[BLAS_BATCH_COUNT] - 1) * stride +
                                          (layout->columns - 1) * layout->pitch + layout->rows));
}

int cublasLtMatmul(void *handle, void *product, const void *alpha, const void *a, void *a_layout,
                   const void *b, void *b_layout, const void *beta, const void *c, void *c_layout,
                   void *d, void *d_layout, const void *algorithm, void *workspace,
                   size_t workspace_size, CUstream stream) {
  const uint64_t *alignments = algorithm;
  if (handle != current_context)
    misuse("a cuBLASLt handle of another context");
  submit(stream, (const void *[]){a, b, d, workspace},
         (size_t[]){reach(a, a_layout, alignments[0]), reach(b, b_layout, alignments[1]),
                    reach(d, d_layout, alignments[3]), WORKSPACE_BYTES});
  return 0;
}

static struct transform {
  CUdeviceptr tables;
  size_t input_bytes, output_bytes;
  CUstream stream;
  void *workspace;
} transforms[MOST_PLANS];

int cufftCreate(int *plan) {
  static int count;
  if (count == MOST_PLANS)
    misuse("too many plans");
  *plan = count++;
  return 0;
}

int cufftSetAutoAllocation(int plan, int allocates) { return 0; }

static size_t signal_bytes(int rank, const long long *lengths, int type, int other_type) {
  size_t bytes = size_of(type);
  for (int axis = 0; axis < rank; axis++) {
    bool is_half = axis == rank - 1 && size_of(type) > size_of(other_type);
    bytes *= (size_t)(is_half ? lengths[axis] / 2 + 1 : lengths[axis]);
  }
  return bytes;
}

int cufftXtMakePlanMany(int plan, int rank, long long *lengths, long long *input_extents,
                        long long input_stride, long long input_distance, int input_type,
                        long long *output_extents, long long output_stride,
                        long long output_distance, int output_type, long long batch,
                        size_t *workspace_size, int compute_type) {
  CUdeviceptr tables = 0;
  if (fake_MemAlloc(&tables, TABLE_BYTES) != CUDA_SUCCESS)
    return INTERNAL_ERROR; /* as the real one mostly says */
  transforms[plan] = (struct transform){
      .tables = tables,
      .input_bytes = (size_t)batch * signal_bytes(rank, lengths, input_type, output_type),
      .output_bytes = (size_t)batch * signal_bytes(rank, lengths, output_type, input_type)};
  *workspace_size = WORKSPACE_BYTES;
  return 0;
}

int cufftSetStream(int plan, CUstream stream) {
  transforms[plan].stream = stream;
  return 0;
}

int cufftSetWorkArea(int plan, void *workspace) {
  transforms[plan].workspace = workspace;
  return 0;
}

int cufftXtExec(int plan, void *input, void *output, int direction) {
  const struct transform *it = &transforms[plan];
  submit(it->stream, (const void *[]){input, output, it->workspace, (void *)it->tables},
         (size_t[]){it->input_bytes, it->output_bytes, WORKSPACE_BYTES, TABLE_BYTES});
  return 0;
}

int cufftDestroy(int plan) {
  return transforms[plan].tables && fake_MemFree(transforms[plan].tables) != CUDA_SUCCESS;
}
/* NOLINTEND(*-non-const-parameter,misc-unused-parameters) */
