// Programs with one known memory problem each, and their cures. Each prints the most that it held
// of the GPU, by its own count. None has more than 64 MiB of managed memory.
// Build: nvcc -O2 -arch=sm_90 -lineinfo memory_cases.cu -o memory_cases -ldl
// Run:   memory_cases CASE      (without one, it lists them)
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define CHECK(call) expect((call), 0, #call)
#define DRIVER(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
#define NAMED __attribute__((noinline))

constexpr size_t kMiB = 1 << 20;
constexpr int kSteps = 40;

size_t held_bytes;
size_t peak_bytes;

void expect(int result, int wanted, const char* call) {
  if (result == wanted) return;
  std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(static_cast<cudaError_t>(result)));
  std::exit(1);
}

__global__ void iterate(float* x, size_t n, int rounds) {
  size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  if (i >= n) return;
  float v = x[i];
  for (int r = 0; r < rounds; ++r) v = v * 0.999f + 0.5f;
  x[i] = v;
}

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

struct Buffer {
  float* data = nullptr;
  size_t bytes = 0;
};

void count(size_t bytes) { peak_bytes = std::max(peak_bytes, held_bytes += bytes); }

// Inlined, so that its caller is the site.
__forceinline__ Buffer on_device(size_t bytes) {
  Buffer buffer = {nullptr, bytes};
  CHECK(cudaMalloc(&buffer.data, bytes));
  count(bytes);
  return buffer;
}

void release(const Buffer& buffer) {
  CHECK(cudaFree(buffer.data));
  held_bytes -= buffer.bytes;
}

void launch(const Buffer& buffer, int rounds) {
  size_t n = std::min(buffer.bytes, 64 * kMiB) / sizeof(float);
  iterate<<<(n + 255) / 256, 256>>>(buffer.data, n, rounds);
}

// A share of the whole GPU, in whole pages.
size_t share_of_gpu(size_t parts) {
  size_t free = 0;
  size_t total = 0;
  CHECK(cudaMemGetInfo(&free, &total));
  return total / parts / (2 * kMiB) * (2 * kMiB);
}

NAMED Buffer load_weights() {
  Range range("load");
  return on_device(256 * kMiB);
}

NAMED void keep_result(std::vector<Buffer>* results) { results->push_back(on_device(8 * kMiB)); }

// Keeps every step's result, or only the last four.
void history(bool bounded) {
  Buffer weights = load_weights();
  std::vector<Buffer> results;
  for (int step = 0; step < kSteps; ++step) {
    Range range("step");
    launch(weights, 8000);
    if (!bounded || results.size() < 4) keep_result(&results);
    launch(results[step % results.size()], 10);
    CHECK(cudaDeviceSynchronize());
  }
  release(weights);
  if (bounded) std::for_each(results.begin(), results.end(), release);
}

NAMED void add_activations(std::vector<Buffer>* batch, size_t bytes) {
  Range range("activations");
  batch->push_back(on_device(bytes));
}

// Twelve samples, each of which needs an eighth of the GPU.
void batch(size_t at_once) {
  Buffer weights = load_weights();
  size_t bytes = share_of_gpu(8);
  std::vector<Buffer> samples;
  for (int sample = 0; sample < 12; ++sample) {
    Range range("step");
    if (samples.size() < at_once) add_activations(&samples, bytes);
    launch(samples[sample % samples.size()], 8000);
    CHECK(cudaDeviceSynchronize());
  }
  std::for_each(samples.begin(), samples.end(), release);
  release(weights);
}

// The neighbour: it holds a quarter of the GPU until its input ends.
void hog() {
  Buffer buffer = on_device(share_of_gpu(4));
  std::printf("holds %zu\n", buffer.bytes);
  std::fflush(stdout);
  std::getchar();
}

NAMED Buffer make_particles() {
  Buffer buffer = {nullptr, 64 * kMiB};
  CHECK(cudaMallocManaged(&buffer.data, buffer.bytes));
  return buffer;
}

NAMED void nudge_on_host(const Buffer& buffer) {
  for (size_t i = 0; i < buffer.bytes / sizeof(float); i += 1024) buffer.data[i] += 1;
}

void prefetch(const Buffer& buffer, bool to_gpu) {
#if CUDART_VERSION >= 13000
  cudaMemLocation place = {to_gpu ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
  CHECK(cudaMemPrefetchAsync(buffer.data, buffer.bytes, place, 0));
#else
  CHECK(cudaMemPrefetchAsync(buffer.data, buffer.bytes, to_gpu ? 0 : cudaCpuDeviceId));
#endif
}

// The host updates the particles between kernels. The cure leaves that to the GPU.
void particles(bool on_host) {
  Buffer all = make_particles();
  nudge_on_host(all);
  if (!on_host) prefetch(all, true);
  for (int step = 0; step < kSteps / 4; ++step) {
    Range range("step");
    if (step == 3) CHECK(cudaProfilerStart());
    if (step == 7) CHECK(cudaProfilerStop());
    launch(all, 8000);
    if (on_host) {
      CHECK(cudaDeviceSynchronize());
      nudge_on_host(all);
    } else {
      launch(all, 1);
    }
  }
  if (!on_host) prefetch(all, false);
  CHECK(cudaDeviceSynchronize());
  std::printf("first %g\n", all.data[0]);
  CHECK(cudaFree(all.data));
}

// A mapping keeps its 6 MiB after the handle has gone.
CUdeviceptr map_virtual(const CUmemAllocationProp& place) {
  Range range("virtual");
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  CHECK(DRIVER(cuMemCreate)(&handle, 6 * kMiB, &place, 0));
  count(6 * kMiB);
  CHECK(DRIVER(cuMemAddressReserve)(&address, 6 * kMiB, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, 6 * kMiB, 0, handle, 0));
  CUmemAccessDesc access = {place.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(DRIVER(cuMemSetAccess)(address, 6 * kMiB, &access, 1));
  CHECK(DRIVER(cuMemRelease)(handle));
  return address;
}

// One allocation of each kind, each in a range of its own. The plain one is never freed.
void every_kind() {
  CUmemAllocationProp place = {};
  place.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  place.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  Buffer plain = (Range("plain"), on_device(3 * kMiB + 1));
  CUdeviceptr mapped = map_virtual(place);
  void* pooled = nullptr;
  void* pinned = nullptr;
  void* managed = nullptr;
  CHECK((Range("pooled"), cudaMallocAsync(&pooled, 5 * kMiB, nullptr)));
  count(5 * kMiB);
  CHECK((Range("pinned"), cudaMallocHost(&pinned, 2 * kMiB)));
  CHECK((Range("managed"), cudaMallocManaged(&managed, 4 * kMiB)));
  launch(plain, 1);

  void* none = nullptr;
  CUmemGenericAllocationHandle no_handle = 0;
  constexpr size_t kTooMuch = size_t{1} << 40;
  expect(cudaMalloc(&none, kTooMuch), cudaErrorMemoryAllocation, "cudaMalloc");
  expect(cudaMallocAsync(&none, kTooMuch + kMiB, nullptr), cudaErrorMemoryAllocation, "the pool");
  expect(DRIVER(cuMemCreate)(&no_handle, kTooMuch + 2 * kMiB, &place, 0), CUDA_ERROR_OUT_OF_MEMORY,
         "cuMemCreate");

  cudaMemPool_t pool = nullptr;
  uint64_t reserved = 0;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  std::printf("pool_bytes %llu\n", static_cast<unsigned long long>(reserved));
  CHECK(cudaFreeAsync(pooled, nullptr));
  CHECK(cudaDeviceSynchronize());
  CHECK(DRIVER(cuMemUnmap)(mapped, 6 * kMiB));
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(managed));
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"memory_growth", [] { history(false); }},
      {"bounded_history", [] { history(true); }},
      {"out_of_memory", [] { batch(12); }},
      {"micro_batches", [] { batch(2); }},
      {"page_thrashing", [] { particles(true); }},
      {"resident_pages", [] { particles(false); }},
      {"every_kind", every_kind},
      {"hog", hog},
  };
  auto found = cases.find(argc == 2 ? argv[1] : "");
  if (found == cases.end()) {
    for (const auto& entry : cases) std::fprintf(stderr, "%s\n", entry.first.c_str());
    return 2;
  }
  std::atexit([] { std::printf("peak_bytes %zu\n", peak_bytes); });
  found->second();
  return 0;
}
