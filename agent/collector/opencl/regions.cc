#include "agent/collector/opencl/regions.h"

#include <algorithm>

#include "agent/collector/guest.h"
#include "agent/collector/layers/handle_map.h"

namespace warpline::collector::opencl {

size_t Regions::CountUpTo(const void* address) const {
  if (sorted_ == nullptr) return 0;
  const auto is_up_to = [&](const Region& region) { return KeyOf(region.start) <= KeyOf(address); };
  return std::partition_point(sorted_->begin(), sorted_->end(), is_up_to) - sorted_->begin();
}

void Regions::Add(const Region& region) {
  const Lock lock(&mutex_);
  if (sorted_ == nullptr) sorted_ = New<Vector<Region>>();
  const size_t place = CountUpTo(region.start);
  if (sorted_ == nullptr || !sorted_->Push(region)) return;
  std::copy_backward(sorted_->begin() + place, sorted_->end() - 1, sorted_->end());
  (*sorted_)[place] = region;
}

std::optional<Region> Regions::Take(const void* start, const void* object) {
  const Lock lock(&mutex_);
  for (size_t count = CountUpTo(start); count != 0; --count) {
    const Region region = (*sorted_)[count - 1];
    if (region.start != start) break;
    if (region.object != object) continue;
    sorted_->Erase(count - 1);
    return region;
  }
  return std::nullopt;
}

void Regions::ForgetObject(const void* object) {
  const Lock lock(&mutex_);
  if (sorted_ == nullptr) return;
  const auto is_its = [&](const Region& region) { return region.object == object; };
  sorted_->Truncate(std::remove_if(sorted_->begin(), sorted_->end(), is_its) - sorted_->begin());
}

std::optional<Region> Regions::Holding(const void* address) {
  const Lock lock(&mutex_);
  const size_t count = CountUpTo(address);
  if (count == 0) return std::nullopt;
  const Region& region = (*sorted_)[count - 1];
  if (KeyOf(address) - KeyOf(region.start) >= region.bytes) return std::nullopt;
  return region;
}

}  // namespace warpline::collector::opencl
