// Programs that stress a tracer rather than a GPU.
// Run: collector_cases CASE (without one, it lists them)
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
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

using Clock = std::chrono::steady_clock;

__global__ void tick() {}
__global__ void inside() {}
__global__ void spin(long cycles) {
  for (const long start = clock64(); clock64() - start < cycles;) {
  }
}
__global__ void shaped(float* out) {
  __shared__ float fixed[64];
  extern __shared__ float extra[];
  fixed[threadIdx.x] = extra[threadIdx.y];
  __syncthreads();
  *out = fixed[threadIdx.y];
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Ticks(int count, cudaStream_t stream = nullptr) {
  for (int i = 0; i < count; ++i) tick<<<1, 32, 0, stream>>>();
  CHECK(cudaStreamSynchronize(stream));
}

cudaGraphExec_t GraphOfTicks(int count, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < count; ++i) tick<<<1, 32, 0, stream>>>();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

cudaStream_t NewStream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  return stream;
}

// One of everything, with sizes that a test can recognise.
void EveryKind() {
  float *device, *pinned;
  std::vector<char> pageable(3000);
  cudaStream_t first = NewStream(), second = NewStream();
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaMalloc(&device, 1 << 20));
  CHECK(cudaMallocHost(&pinned, 5000));
  CHECK(cudaMemsetAsync(device, 0, 7000, first));
  CHECK(cudaMemcpyAsync(device, pageable.data(), 3000, cudaMemcpyHostToDevice, first));
  shaped<<<dim3(2, 3, 4), dim3(8, 4, 2), 512, first>>>(device);
  CHECK(cudaEventRecord(event, first));
  CHECK(cudaStreamWaitEvent(second, event));
  CHECK(cudaMemcpyAsync(pinned, device, 5000, cudaMemcpyDeviceToHost, second));
  CHECK(cudaEventSynchronize(event));
  CHECK(cudaStreamSynchronize(second));
  CHECK(cudaFree(device));
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, shaped));
  std::printf("registers %d\n", attributes.numRegs);
}

void DieAfterSync(int signal) {
  Ticks(12345);
  sleep(1);
  raise(signal);
}

void Forks() {
  const pid_t early = fork();
  if (early == 0) {
    Ticks(30);
    std::exit(0);
  }
  Ticks(100);
  // This child cannot use CUDA, and runs the parent's exit handlers.
  if (fork() == 0) {
    nvtxMarkA("late child");
    std::exit(0);
  }
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) std::exit(1);
  }
  Ticks(5);
}

void Threads() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([] { Ticks(5000, NewStream()); });
  for (std::thread& thread : threads) thread.join();
}

void ProfilerApi() {
  for (int round = 0; round < 2; ++round) {
    nvtxMarkA("outside");
    Ticks(50);
    CHECK(cudaProfilerStart());
    nvtxMarkA("inside");
    for (int i = 0; i < 7; ++i) inside<<<1, 32>>>();
    CHECK(cudaProfilerStop());
  }
  Ticks(50);
}

void ProfilerApiWithGraph() {
  cudaStream_t stream = NewStream();
  cudaGraphExec_t early = GraphOfTicks(20, stream), late = nullptr;
  const auto launch = [&](int times) {
    for (int i = 0; i < times; ++i) {
      CHECK(cudaGraphLaunch(early, stream));
      if (late != nullptr) CHECK(cudaGraphLaunch(late, stream));
    }
  };
  for (int round = 0; round < 2; ++round) {
    launch(100);
    CHECK(cudaProfilerStart());
    if (late == nullptr) late = GraphOfTicks(5, stream);
    launch(3);
    CHECK(cudaProfilerStop());
  }
  launch(100);
  CHECK(cudaStreamSynchronize(stream));
}

// Four seconds of launches and graph launches from two threads. Prints what a launch costs in the
// last half second.
void Steady() {
  const Clock::time_point start = Clock::now();
  cudaStream_t stream = NewStream();
  cudaGraphExec_t graph = GraphOfTicks(20, stream);
  std::thread other([&] {
    while (SecondsSince(start) < 3.4) {
      CHECK(cudaGraphLaunch(graph, stream));
      CHECK(cudaStreamSynchronize(stream));
      usleep(1000);
    }
  });
  cudaStream_t own = NewStream();
  std::vector<double> last;
  while (SecondsSince(start) < 4) {
    const Clock::time_point round = Clock::now();
    Ticks(500, own);
    if (SecondsSince(start) > 3.5) last.push_back(SecondsSince(round) / 500 * 1e6);
  }
  other.join();
  std::sort(last.begin(), last.end());
  std::printf("last_us_per_launch %.2f\n", last[last.size() / 2]);
}

void GraphSoak() {
  cudaStream_t stream = NewStream();
  cudaGraphExec_t graph = GraphOfTicks(1000, stream);
  const int launches = std::atoi(std::getenv("GRAPH_LAUNCHES"));
  size_t free_early = 0, free_late = 0, total = 0;
  for (int i = 0; i < launches; ++i) {
    CHECK(cudaGraphLaunch(graph, stream));
    if (i % 10 == 9) CHECK(cudaStreamSynchronize(stream));
    if (i == launches / 10) CHECK(cudaMemGetInfo(&free_early, &total));
  }
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaMemGetInfo(&free_late, &total));
  std::printf("gpu_growth_mib %ld\n",
              (static_cast<long>(free_early) - static_cast<long>(free_late)) >> 20);
}

void Unfinished() {
  spin<<<1, 1>>>(1);
  Ticks(10);
  spin<<<1, 1>>>(1'000'000'000);
}

void AfterIdle() {
  Ticks(100);
  sleep(2);
  Ticks(100);
}

// Takes CUPTI before CUDA starts, as another tool would.
void CuptiTaken() {
  void* cupti = dlopen(std::getenv("CUPTI"), RTLD_NOW);
  using Callback = void (*)();
  const auto subscribe =
      reinterpret_cast<int (*)(void**, Callback, void*)>(dlsym(cupti, "cuptiSubscribe"));
  void* subscriber = nullptr;
  if (subscribe(
          &subscriber, [] {}, nullptr) != 0)
    std::exit(1);
  Ticks(10);
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"every_kind", EveryKind},
      {"killed", [] { DieAfterSync(SIGKILL); }},
      {"crash", [] { DieAfterSync(SIGSEGV); }},
      {"forks", Forks},
      {"threads", Threads},
      {"profiler_api", ProfilerApi},
      {"profiler_api_with_graph", ProfilerApiWithGraph},
      {"steady", Steady},
      {"graph_soak", GraphSoak},
      {"unfinished", Unfinished},
      {"after_idle", AfterIdle},
      {"cupti_taken", CuptiTaken},
  };
  const auto found = cases.find(argc == 2 ? argv[1] : "");
  if (found == cases.end()) {
    for (const auto& entry : cases) std::fprintf(stderr, "%s\n", entry.first.c_str());
    return 2;
  }
  found->second();
}
