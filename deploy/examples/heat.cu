// Heat spreading through a plate. Every tenth step it copies the whole plate to pageable memory
// just to read one cell, which a profile makes plain.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <utility>
#include <vector>

constexpr int kSide = 2048;

__global__ void diffuse(const float* before, float* after) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == kSide - 1 || y == kSide - 1) return;
  const int at = y * kSide + x;
  after[at] = (before[at - 1] + before[at + 1] + before[at - kSide] + before[at + kSide]) / 4;
}

__global__ void heat_edge(float* plate) { plate[blockIdx.x * blockDim.x + threadIdx.x] = 100; }

int main() {
  std::vector<float> host(kSide * kSide);
  const size_t bytes = host.size() * sizeof(float);
  float* plates[2] = {};
  for (float*& plate : plates) {
    cudaMalloc(&plate, bytes);
    cudaMemset(plate, 0, bytes);
  }
  for (int step = 1; step <= 500; ++step) {
    nvtxRangePushA("step");
    heat_edge<<<kSide / 256, 256>>>(plates[0]);
    diffuse<<<dim3(kSide / 32, kSide / 8), dim3(32, 8)>>>(plates[0], plates[1]);
    std::swap(plates[0], plates[1]);
    if (step % 10 == 0) cudaMemcpy(host.data(), plates[0], bytes, cudaMemcpyDeviceToHost);
    nvtxRangePop();
  }
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("ten cells from the hot edge: %.2f degrees\n", host[10 * kSide + kSide / 2]);
}
