// A program with NVTX ranges and no GPU work: it makes batches of numbers, sorts and sums them.

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

namespace {

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  Range(const Range&) = delete;
  ~Range() { nvtxRangePop(); }
};

}  // namespace

int main() {
  constexpr int kBatches = 40;
  std::mt19937 random(1);
  std::vector<uint64_t> batch(100'000);
  uint64_t checksum = 0;
  for (int i = 0; i < kBatches; ++i) {
    const Range step("step");
    {
      const Range range("generate");
      std::generate(batch.begin(), batch.end(), std::ref(random));
    }
    {
      const Range range("sort");
      std::sort(batch.begin(), batch.end());
    }
    const Range range("sum");
    checksum += std::accumulate(batch.begin(), batch.begin() + 1000, uint64_t{0});
  }
  std::cout << "sorted " << kBatches << " batches, checksum " << checksum << '\n';
}
