// A CUDA program and its driver in one, for the fake CUPTI. Each argument is a step, NAME or
// NAME=VALUE, from Steps() below, JobSteps() or MemorySteps():
// `fake_cuda init launch=5 await_flush kill`.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include "common/clock.h"
#include "tests/fakes/cuda_calls.h"
#include "tests/fakes/file_barrier.h"
#include "tests/fakes/job_steps.h"
#include "tests/fakes/machine.h"
#include "tests/fakes/memory_steps.h"
#include "tests/fakes/newest_records.h"

namespace warpline::fakes {
namespace {

using Value = const std::string&;

constexpr uint64_t kWorkNs = 1000;

Stream first_stream = {7};
Stream second_stream = {8};
thread_local uint32_t grid_x = 2;
thread_local CUcontext context;
uint32_t device;
const char* kernel_name = "work";
// Destroyed after the collector's exit handlers, which read the names.
std::set<std::string> names;

uint32_t CallLaunch(Stream* stream = &first_stream, void (*effect)() = nullptr) {
  const cuLaunchKernel_params params = {
      nullptr, grid_x, 3, 4, 32, 6, 5, 512, reinterpret_cast<CUstream>(stream)};
  return Call({.runtime_id = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
               .driver_id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
               .driver_params = &params,
               .kernel = kernel_name,
               .context = context,
               .effect = effect});
}

void Await(bool (*condition)()) {
  const int64_t deadline = MonotonicNs() + 30 * kSecond;
  while (!condition()) {
    Require(MonotonicNs() < deadline, "see the collector act");
    usleep(2000);
  }
}

template <typename... Args>
void CallDriver(const char* name, Args... arguments) {
  reinterpret_cast<void (*)(Args...)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name))(arguments...);
}

// What cuInit does.
void Init() {
  CallDriver("cuInit", 0U);
  const std::string path = Setting("CUDA_INJECTION64_PATH");
  if (path.empty()) return;
  void* library = dlopen(path.c_str(), RTLD_NOW);
  Require(library != nullptr, "load the injection library");
  const auto initialize = reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"));
  Require(initialize != nullptr && initialize() == 1, "initialize the injection library");
  if (Cupti() != nullptr) Cupti()->resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
}

template <typename Record>
Record Work(CUpti_ActivityKind kind, uint32_t correlation) {
  Record record{.kind = kind};
  record.start = Now();
  record.end = record.start + kWorkNs;
  record.deviceId = device;
  record.streamId = first_stream.id;
  record.correlationId = correlation;
  return record;
}

newest::KernelRecord Kernel(uint32_t correlation) {
  auto kernel = Work<newest::KernelRecord>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, correlation);
  kernel.name = kernel_name;
  kernel.gridX = static_cast<int32_t>(grid_x);
  kernel.gridY = 3;
  kernel.gridZ = 4;
  kernel.blockX = 32;
  kernel.blockY = 6;
  kernel.blockZ = 5;
  kernel.registersPerThread = 40;
  kernel.staticSharedMemory = 256;
  kernel.dynamicSharedMemory = 512;
  kernel.localMemoryPerThread = 24;
  return kernel;
}

template <typename Record>
void Copy(CUpti_ActivityKind kind, CUpti_CallbackId call, uint64_t bytes,
          std::array<uint8_t, 3> kinds) {
  auto copy = Work<Record>(kind, Call({call}));
  copy.bytes = bytes;
  copy.copyKind = kinds[0];
  copy.srcKind = kinds[1];
  copy.dstKind = kinds[2];
  Emit(copy);
}

void Memory(CUpti_CallbackId call, CUpti_ActivityMemoryOperationType operation) {
  newest::MemoryRecord memory{.kind = CUPTI_ACTIVITY_KIND_MEMORY2};
  memory.correlationId = Call({call});
  memory.memoryOperationType = operation;
  memory.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  memory.timestamp = Now();
  memory.address = 0x7000'0000'0000;
  memory.bytes = 1 << 20;
  memory.deviceId = device;
  Emit(memory);
}

void SyncStream() {
  const cuStreamSynchronize_params params = {reinterpret_cast<CUstream>(&second_stream)};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaStreamSynchronize_v3020,
        CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, &params});
}

void UseEvent() {
  int object = 0;
  auto* const event = reinterpret_cast<CUevent>(&object);
  const cuEventRecord_params record = {event, reinterpret_cast<CUstream>(&first_stream)};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaEventRecord_v3020, CUPTI_DRIVER_TRACE_CBID_cuEventRecord,
        &record});
  const cuStreamWaitEvent_params wait = {reinterpret_cast<CUstream>(&second_stream), event};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaStreamWaitEvent_v3020,
        CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent, &wait});
  const cuEventSynchronize_params sync = {event};
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaEventSynchronize_v3020,
        CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, &sync});
}

void EveryKind() {
  constexpr auto kDevice = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  Call({CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020});
  Memory(CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020,
         CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
  Copy<newest::CopyRecord>(
      CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020, 3000,
      {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, kDevice});
  Copy<newest::CopyRecord>(
      CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020, 5000,
      {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, kDevice, CUPTI_ACTIVITY_MEMORY_KIND_PINNED});
  Copy<newest::PeerCopyRecord>(CUPTI_ACTIVITY_KIND_MEMCPY2,
                               CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyPeer_v4000, 6000,
                               {CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, kDevice, kDevice});
  auto fill = Work<newest::MemsetRecord>(CUPTI_ACTIVITY_KIND_MEMSET,
                                         Call({CUPTI_RUNTIME_TRACE_CBID_cudaMemset_v3020}));
  fill.bytes = 7000;
  fill.memoryKind = kDevice;
  Emit(fill);
  kernel_name = "_Z6shapedPf";
  Emit(Kernel(CallLaunch()));
  Call({.driver_id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, .result = CUDA_ERROR_INVALID_VALUE});
  UseEvent();
  SyncStream();
  Memory(CUPTI_RUNTIME_TRACE_CBID_cudaFree_v3020, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
}

void Launch(Value count) {
  for (int i = std::stoi(count); i > 0; --i) Emit(Kernel(CallLaunch()));
}

void LaunchGraph(Value nodes) {
  const uint32_t correlation = Call(
      {CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch});
  for (int node = 1; node <= std::stoi(nodes); ++node) {
    newest::KernelRecord kernel = Kernel(correlation);
    kernel.graphNodeId = node;
    Emit(kernel);
  }
}

// Thread n launches a grid of n.
void LaunchFromThreads(Value count) {
  std::vector<std::jthread> threads;
  for (int n = 1; n <= std::stoi(count); ++n) {
    threads.emplace_back([n] {
      grid_x = n;
      Launch("200");
    });
  }
}

// Returns once that thread is inside its launch.
void HangInThread() {
  static std::atomic<bool> inside;
  std::thread([] {
    CallLaunch(&first_stream, [] {
      inside = true;
      pause();
    });
  }).detach();
  Await([] { return inside.load(); });
}

void CallDriverOnSecondStream(const char* name) { CallDriver(name, &second_stream, nullptr); }

// As in a collective, the GPU's work ends only once another thread has launched on another GPU.
void AwaitPeer() {
  kernel_name = "ncclDevKernel";
  std::jthread([] {
    context = reinterpret_cast<CUcontext>(&second_stream);
    CallLaunch();
  }).join();
}

// A grid of 8 is captured, while a grid of 9 runs on another stream.
void Capture() {
  const cuStreamEndCapture_params params = {reinterpret_cast<CUstream>(&second_stream)};
  Call({.driver_id = CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
        .driver_params = &params,
        .effect = [] { CallDriverOnSecondStream("cuStreamBeginCapture_v2"); }});
  const uint32_t usual_grid = std::exchange(grid_x, 8);
  CallLaunch(&second_stream);
  grid_x = 9;
  Launch("1");
  grid_x = usual_grid;
  Call({.driver_id = CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
        .driver_params = &params,
        .effect = [] { CallDriverOnSecondStream("cuStreamEndCapture"); }});
}

void LaunchWithInvalidTimes() {
  const uint64_t now = Now();
  for (const auto& [start, end] :
       {std::pair<uint64_t, uint64_t>{0, 0}, {0, now}, {now, 0}, {now, now - 1}}) {
    newest::KernelRecord kernel = Kernel(CallLaunch());
    kernel.start = start;
    kernel.end = end;
    Emit(kernel);
  }
}

void FillBuffers(Value count) {
  for (int i = std::stoi(count); i > 0; --i) {
    Launch("1");
    Cupti()->seal_buffer();
  }
}

// The collector's thread ends with the capture.
bool IsOnlyThread() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1;
}

// A job to attach to. It prints "ready", and steps until the file exists. Each step is a range
// "step" around a kernel, a graph of two, a wait and a pause of 2 ms.
void RunUntil(Value path) {
  for (bool first = true; access(path.c_str(), F_OK) != 0; first = false) {
    nvtxRangePushA("step");
    Launch("1");
    LaunchGraph("2");
    SyncStream();
    usleep(2000);
    nvtxRangePop();
    if (first) SayReady();
  }
}

// It ends on all ranks at one moment, 200 µs after the last has begun it.
void AllReduce(Value barrier, int ranks) {
  constexpr int64_t kTransferNs = 200 * kMicrosecond;
  const char* usual_name = std::exchange(kernel_name, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
  newest::KernelRecord kernel = Kernel(CallLaunch());
  kernel_name = usual_name;
  const std::optional<int64_t> last_ns = AwaitRanks(barrier, ranks);
  Require(last_ns.has_value(), "meet the other ranks");
  usleep(kTransferNs / kMicrosecond);
  for (int64_t took_ns = kSecond; took_ns > 10 * kMicrosecond;) {
    const int64_t before_ns = SharedNs();
    kernel.end = Now() + *last_ns + kTransferNs - before_ns;
    took_ns = SharedNs() - before_ns;
  }
  Emit(kernel);
}

// BARRIER_FILE:RANKS:STEPS[:SLOW_RANK]. Each step is a range "step" around a range "load" of 5 ms,
// or 45 ms on the slow rank, a kernel and an all-reduce. The launcher's variables give the rank.
void Train(Value plan) {
  std::vector<std::string> parts;
  std::istringstream stream(plan);
  for (std::string part; std::getline(stream, part, ':');) parts.push_back(part);
  Require(parts.size() >= 3, "read the plan of train");
  const std::string rank =
      Setting("RANK", Setting("OMPI_COMM_WORLD_RANK", Setting("SLURM_PROCID").c_str()).c_str());
  for (int step = std::stoi(parts[2]); step > 0; --step) {
    nvtxRangePushA("step");
    nvtxRangePushA("load");
    usleep(parts.size() > 3 && parts[3] == rank ? 45'000 : 5000);
    nvtxRangePop();
    Launch("1");
    AllReduce(parts[0], std::stoi(parts[1]));
    nvtxRangePop();
  }
}

StepTable Steps() {
  return {
      {"load", [](Value path) { Require(dlopen(path.c_str(), RTLD_NOW) != nullptr, "load"); }},
      {"init", [](Value) { Init(); }},
      {"print",
       [](Value name) {
         std::fprintf(stderr, "%s=%s\n", name.c_str(), Setting(name.c_str()).c_str());
       }},
      {"device", [](Value number) { device = std::stoi(number); }},
      {"name", [](Value name) { kernel_name = names.insert(name).first->c_str(); }},
      {"launch", Launch},
      {"grid", [](Value blocks) { grid_x = std::stoi(blocks); }},
      {"threads", LaunchFromThreads},
      {"capture", [](Value) { Capture(); }},
      {"collective", [](Value) { CallDriver("FakeDelaySync", &AwaitPeer); }},
      {"hang", [](Value) { CallLaunch(&first_stream, [] { pause(); }); }},
      {"module", [](Value) { Cupti()->resource(CUPTI_CBID_RESOURCE_MODULE_LOADED); }},
      {"reset", [](Value) { Cupti()->resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING); }},
      {"push", [](Value name) { nvtxRangePushA(name.c_str()); }},
      {"pop", [](Value) { nvtxRangePop(); }},
      {"graph", LaunchGraph},
      {"graph_from_thread", [](Value nodes) { std::jthread(LaunchGraph, nodes).join(); }},
      {"hang_in_thread", [](Value) { HangInThread(); }},
      {"unlinked", [](Value correlation) { Emit(Kernel(std::stoi(correlation))); }},
      {"every_kind", [](Value) { EveryKind(); }},
      {"invalid_times", [](Value) { LaunchWithInvalidTimes(); }},
      {"sync", [](Value) { SyncStream(); }},
      {"profiler_start",
       [](Value) { Call({.driver_id = CUPTI_DRIVER_TRACE_CBID_cuProfilerStart}); }},
      {"profiler_stop", [](Value) { Call({.driver_id = CUPTI_DRIVER_TRACE_CBID_cuProfilerStop}); }},
      {"fill_buffers", FillBuffers},
      {"stall", [](Value) { Cupti()->stall(); }},
      {"take_over", [](Value) { Cupti()->take_over(); }},
      {"drop", [](Value records) { Cupti()->drop(std::stoi(records)); }},
      {"step_clock", [](Value seconds) { Cupti()->step_clock(std::stoi(seconds) * kSecond); }},
      {"await_tracing",
       [](Value) { Await([] { return Cupti() != nullptr && Cupti()->is_tracing(); }); }},
      {"await_flush", [](Value) { Await(Cupti()->is_flushed); }},
      {"await_capture_end", [](Value) { Await(IsOnlyThread); }},
      {"sleep_ms", [](Value ms) { usleep(std::stoi(ms) * 1000); }},
      {"until", RunUntil},
      {"train", Train},
      {"kill", [](Value) { raise(SIGKILL); }},
      {"_exit", [](Value) { _exit(0); }},
  };
}

}  // namespace
}  // namespace warpline::fakes

int main(int argc, char** argv) {
  auto steps = warpline::fakes::Steps();
  steps.merge(warpline::fakes::JobSteps());
  steps.merge(warpline::fakes::MemorySteps());
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    const size_t equals = step.find('=');
    steps.at(step.substr(0, equals))(equals != std::string::npos ? step.substr(equals + 1) : "");
  }
  return 0;
}
