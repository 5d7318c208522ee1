// Kernels for the findings that kernel_cases.cu lacks, and healthy ones that resemble faults.
// Every kernel is launched once.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>

#include <cstdio>

constexpr int kCount = 64 << 20;
constexpr int kSide = 2048;
constexpr int kTile = 32;

// Each warp reads whole rows, so the loads coalesce, but of a table far larger than the caches.
__global__ void random_rows(const float* table, float* out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned row = i / 32;
  float sum = 0;
  for (int r = 0; r < 128; ++r) {
    row = row * 1664525u + 1013904223u;
    sum += table[(row >> 11) * 32 + i % 32];
  }
  out[i] = sum;
}

// Full occupancy, but each thread has one small load in flight and waits for it.
__global__ void one_load_at_a_time(const unsigned char* in, float* out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned at = i; at < kCount * 4u; at += gridDim.x * blockDim.x) sum += in[at];
  out[i] = sum;
}

template <typename Real>
__global__ void plain_matmul(const Real* a, const Real* b, Real* c) {
  __shared__ Real left[kTile][kTile], right[kTile][kTile];
  int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  Real sum = 0.0f;
  for (int start = 0; start < kSide; start += kTile) {
    left[threadIdx.y][threadIdx.x] = a[row * kSide + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

__global__ void tensor_matmul(const half* a, const half* b, float* c) {
  using namespace nvcuda::wmma;
  int row = (blockIdx.y * blockDim.y + threadIdx.y) * 16, column = blockIdx.x * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < kSide; k += 16) {
    load_matrix_sync(left, a + row * kSide + k, kSide);
    load_matrix_sync(right, b + column * kSide + k, kSide);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c + row * kSide + column, sum, kSide, mem_row_major);
}

// A 16-byte access takes four passes through shared memory without any conflict.
__global__ void wide_shared(float* out) {
  __shared__ float4 tile[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = make_float4(i, 1, 2, 3);
  __syncthreads();
  float sum = 0;
  for (int r = 0; r < 256; ++r) {
    float4 v = tile[(threadIdx.x + r * 32) % 1024];
    sum += v.x * v.y + v.z * v.w;
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

int main() {
  float *in, *out;
  cudaMalloc(&in, kCount * sizeof(float));
  cudaMalloc(&out, kCount * sizeof(float));
  cudaMemset(in, 0, kCount * sizeof(float));
  half* halves = reinterpret_cast<half*>(in);
  dim3 tiles(kSide / kTile, kSide / kTile), tile(kTile, kTile);
  random_rows<<<8448, 256>>>(in, out);
  one_load_at_a_time<<<1056, 256>>>(reinterpret_cast<unsigned char*>(in), out);
  plain_matmul<<<tiles, tile>>>(in, in + kSide * kSide, out);
  plain_matmul<<<tiles, tile>>>(halves, halves + kSide * kSide, reinterpret_cast<half*>(out));
  tensor_matmul<<<dim3(kSide / 16, kSide / 128), dim3(32, 8)>>>(halves, halves + kSide * kSide,
                                                                out);
  wide_shared<<<8448, 256>>>(out);
  cudaError_t error = cudaDeviceSynchronize();
  std::printf("%s\n", cudaGetErrorString(error));
  return error != cudaSuccess;
}
