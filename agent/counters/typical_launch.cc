#include "agent/counters/typical_launch.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <tuple>

namespace warpline::agent {
namespace {

// Only where there are so many that a slower execution is still sure to reach the next.
constexpr size_t kWarmUpLaunches = 3;
constexpr size_t kManyLaunches = 16;
// A duration within this part of the median is near it.
constexpr int64_t kNearDivisor = 10;

int64_t TotalNs(std::span<const LaunchTime> launches) {
  int64_t ns = 0;
  for (const LaunchTime& launch : launches) ns += launch.ns;
  return ns;
}

// The duration of a launch such that those no longer than it hold half the time.
int64_t WeightedMedianNs(std::vector<LaunchTime> launches) {
  std::ranges::sort(launches, {}, &LaunchTime::ns);
  int64_t left_ns = TotalNs(launches) / 2;
  for (const LaunchTime& launch : launches) {
    left_ns -= launch.ns;
    if (left_ns <= 0) return launch.ns;
  }
  return 0;
}

// What Verdict::only_shape compares, which is less than what sets labels apart.
auto SelectedBy(const v1::KernelLaunch& launch) {
  return std::tuple(launch.grid_x(), launch.grid_y(), launch.grid_z(), launch.block_x(),
                    launch.block_y(), launch.block_z(), launch.registers_per_thread(),
                    launch.dynamic_shared_bytes());
}

// In order: the launches that the process's collector will count as of this shape.
std::vector<LaunchTime> CountedLaunches(const KernelTime& kernel, const ShapeTime& shape,
                                        uint32_t process) {
  std::vector<LaunchTime> counted;
  for (const ShapeTime& other : kernel.shapes) {
    const auto own = other.direct_launches.find(process);
    if (own != other.direct_launches.end() &&
        SelectedBy(other.launch) == SelectedBy(shape.launch)) {
      counted.insert(counted.end(), own->second.begin(), own->second.end());
    }
  }
  std::ranges::stable_sort(counted, {}, &LaunchTime::link);
  return counted;
}

}  // namespace

TypicalLaunch FindTypicalLaunch(const KernelTime& kernel, const ShapeTime& shape) {
  const auto busiest = std::ranges::max_element(
      shape.direct_launches, {}, [](const auto& process) { return TotalNs(process.second); });
  std::vector<LaunchTime> launches = CountedLaunches(kernel, shape, busiest->first);
  const size_t warm_up = launches.size() >= kManyLaunches ? kWarmUpLaunches : 0;
  launches.erase(launches.begin(), launches.begin() + static_cast<ptrdiff_t>(warm_up));

  const int64_t median_ns = WeightedMedianNs(launches);
  const auto is_near = [median_ns](const LaunchTime& launch) {
    return std::abs(launch.ns - median_ns) <= median_ns / kNearDivisor;
  };
  const auto first =
      static_cast<size_t>(std::ranges::find_if(launches, is_near) - launches.begin());
  TypicalLaunch typical = {.skip = static_cast<uint32_t>(warm_up + first)};
  for (size_t i = 0; i < typical.alike.size() && first + i < launches.size(); ++i) {
    typical.alike[i] = is_near(launches[first + i]);
  }
  return typical;
}

}  // namespace warpline::agent
