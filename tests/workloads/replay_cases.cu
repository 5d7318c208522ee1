// Programs that stress a counter run. Each checks its own results, and fails if a replay shows.
// Run: replay_cases CASE (without one, it lists them)
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                                     \
  if (cudaError_t error = (call); error != cudaSuccess) {               \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
    std::exit(1);                                                       \
  }

__global__ void increment(int* value) { atomicAdd(value, 1); }
__global__ void inside(int* value) { atomicAdd(value, 1); }
__global__ void speak() { std::printf("spoken\n"); }
__global__ void fault(int* nowhere) { *nowhere = 1; }
__global__ void wait_for(volatile int* flag) {
  while (*flag == 0) {
  }
}

// Keeps about kLive values in registers.
template <int kLive, int kSharedBytes>
__global__ void resident(float* data, int rounds) {
  __shared__ volatile char fixed[kSharedBytes];
  float live[kLive];
#pragma unroll
  for (int k = 0; k < kLive; ++k) live[k] = data[k] + fixed[threadIdx.x % kSharedBytes];
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int k = 0; k < kLive; ++k) live[k] = live[k] * live[(k + 1) % kLive] + 1;
  }
#pragma unroll
  for (int k = 0; k < kLive; ++k) data[k] = live[k];
}

int* NewCounter() {
  int* value;
  CHECK(cudaMalloc(&value, 4096));
  CHECK(cudaMemset(value, 0, 4096));
  CHECK(cudaDeviceSynchronize());
  return value;
}

void Expect(const int* value, int expected) {
  int found = 0;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(&found, value, sizeof found, cudaMemcpyDefault));
  if (found == expected) return;
  std::fprintf(stderr, "counted %d, not %d\n", found, expected);
  std::exit(1);
}

// Launch n has n blocks, so its shape tells which it was.
void Counted() {
  int* value = NewCounter();
  for (int n = 1; n <= 6; ++n) increment<<<n, 1>>>(value);
  Expect(value, 21);
}

void EveryMemory() {
  int *managed, *pinned;
  CHECK(cudaMallocManaged(&managed, sizeof(int)));
  CHECK(cudaMallocHost(&pinned, sizeof(int)));
  *managed = *pinned = 0;
  increment<<<2, 1>>>(managed);
  increment<<<3, 1>>>(pinned);
  speak<<<1, 1>>>();
  Expect(managed, 2);
  Expect(pinned, 3);
}

void Threads() {
  int* value = NewCounter();
  std::vector<std::thread> threads;
  for (int n = 1; n <= 4; ++n) {
    threads.emplace_back([=] {
      for (int i = 0; i < 200; ++i) increment<<<n, 1, 0, cudaStreamPerThread>>>(value);
      CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
  Expect(value, 2000);
}

// Of the five shapes, 1 and 5 can be measured.
void Graph() {
  int* value = NewCounter();
  cudaStream_t captured, other;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  CHECK(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  increment<<<1, 1, 0, other>>>(value);
  CHECK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  increment<<<2, 1, 0, captured>>>(value);
  increment<<<3, 1, 0, other>>>(value);
  increment<<<4, 1, 0, captured>>>(value);
  CHECK(cudaStreamEndCapture(captured, &graph));
  CHECK(cudaGraphInstantiate(&runnable, graph, 0));
  for (int i = 0; i < 10; ++i) CHECK(cudaGraphLaunch(runnable, captured));
  increment<<<5, 1, 0, captured>>>(value);
  Expect(value, 1 + 3 + 10 * (2 + 4) + 5);
}

void Bounded() {
  int* value = NewCounter();
  increment<<<1, 1>>>(value);
  nvtxRangePushA("wanted");
  CHECK(cudaProfilerStart());
  inside<<<1, 1>>>(value);
  CHECK(cudaProfilerStop());
  nvtxRangePop();
  increment<<<2, 1>>>(value);
  Expect(value, 4);
}

void Reset() {
  for (int n = 1; n <= 2; ++n) {
    int* value = NewCounter();
    increment<<<n, 1>>>(value);
    Expect(value, n);
    CHECK(cudaDeviceReset());
  }
}

// The pause is long enough for the counters to be given back, while the GPU is at work.
void Pauses() {
  int* value = NewCounter();
  increment<<<1, 1>>>(value);
  for (int i = 0; i < 1500; ++i) {
    increment<<<1, 1>>>(value);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  increment<<<2, 1>>>(value);
  Expect(value, 1503);
}

void Cooperative() {
  int* value = NewCounter();
  void* arguments[] = {&value};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(increment), 2, 1, arguments));
  Expect(value, 2);
}

// The program must see the errors that it would have seen.
void Errors() {
  int* value = NewCounter();
  increment<<<1, 4096>>>(value);
  std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  increment<<<1, 1>>>(value);
  Expect(value, 1);
  fault<<<1, 1>>>(nullptr);
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

// The kernel ends only after its launch has returned, which under a profiler it never does.
void WaitsForHost() {
  int* flag;
  CHECK(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  wait_for<<<1, 1>>>(flag);
  *static_cast<volatile int*>(flag) = 1;
  CHECK(cudaDeviceSynchronize());
}

// Prints "grid blocks" for each launch: how many of its blocks CUDA says fit on a multiprocessor.
void Occupancy() {
  float* data = reinterpret_cast<float*>(NewCounter());
  int grid = 0;
  for (auto* kernel : {resident<4, 1>, resident<30, 3000>, resident<50, 100>, resident<75, 20000>,
                       resident<120, 48000>, resident<200, 1>}) {
    CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 16000));
    for (int threads : {1, 32, 48, 96, 160, 256, 416, 640, 1024}) {
      for (int dynamic_bytes : {0, 777, 6300, 16000}) {
        int blocks = 0;
        CHECK(
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, dynamic_bytes));
        if (blocks == 0) continue;
        kernel<<<++grid, threads, dynamic_bytes>>>(data, 1);
        CHECK(cudaGetLastError());
        std::printf("%d %d\n", grid, blocks);
      }
    }
  }
  CHECK(cudaDeviceSynchronize());
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"counted", Counted},     {"every_memory", EveryMemory},
      {"threads", Threads},     {"graph", Graph},
      {"bounded", Bounded},     {"reset", Reset},
      {"pauses", Pauses},       {"cooperative", Cooperative},
      {"errors", Errors},       {"waits_for_host", WaitsForHost},
      {"occupancy", Occupancy},
  };
  const auto found = cases.find(argc == 2 ? argv[1] : "");
  if (found == cases.end()) {
    for (const auto& entry : cases) std::fprintf(stderr, "%s\n", entry.first.c_str());
    return 2;
  }
  found->second();
}
