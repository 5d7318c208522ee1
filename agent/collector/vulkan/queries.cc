#include "agent/collector/vulkan/queries.h"

#include "agent/collector/guest.h"
#include "agent/collector/vulkan/device.h"

namespace warpline::collector::vulkan {
namespace {

constexpr uint32_t kPoolQueries = 4096;

VkQueryPipelineStatisticFlags StatisticsOf(QueryKind kind) {
  if (kind == kTimestamp) return 0;
  if (kind == kDispatchStatistics)
    return VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT;
  return VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_VERTICES_BIT |
         VK_QUERY_PIPELINE_STATISTIC_INPUT_ASSEMBLY_PRIMITIVES_BIT |
         VK_QUERY_PIPELINE_STATISTIC_FRAGMENT_SHADER_INVOCATIONS_BIT;
}

}  // namespace

bool QueryList::Add(const QueryRange& range) {
  if (!ranges_.empty() && ranges_.back().pool == range.pool &&
      ranges_.back().first + ranges_.back().count == range.first) {
    ranges_.back().count += range.count;
  } else if (!ranges_.Push(range)) {
    return false;
  }
  count_ += range.count;
  return true;
}

bool QueryList::Add(const QueryList& other) {
  return std::all_of(other.ranges_.begin(), other.ranges_.end(),
                     [this](const QueryRange& range) { return Add(range); });
}

void QueryList::Clear() {
  ranges_.Truncate();
  count_ = 0;
}

bool QueryStore::AddPool(const Device& device, QueryKind kind, Shelf* shelf) {
  const size_t queries = (shelf->pools.size() + 1) * kPoolQueries;
  const VkQueryPoolCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
      .queryType = kind == kTimestamp ? VK_QUERY_TYPE_TIMESTAMP : VK_QUERY_TYPE_PIPELINE_STATISTICS,
      .queryCount = kPoolQueries,
      .pipelineStatistics = StatisticsOf(kind)};
  VkQueryPool pool = VK_NULL_HANDLE;
  if (queries > kMaxQueries || !shelf->free.Reserve(queries / kPieceQueries) ||
      !shelf->pools.Reserve(shelf->pools.size() + 1) ||
      device.next.CreateQueryPool(device.handle, &info, nullptr, &pool) != VK_SUCCESS) {
    return false;
  }
  (void)shelf->pools.Push(pool);
  for (uint32_t end = kPoolQueries; end > 0; end -= kPieceQueries) {
    (void)shelf->free.Push({pool, end - kPieceQueries, kPieceQueries});
  }
  return true;
}

QueryRange QueryStore::Borrow(const Device& device, QueryKind kind) {
  const Lock lock(&mutex_);
  Shelf& shelf = shelves_[kind];
  return !shelf.free.empty() || AddPool(device, kind, &shelf) ? shelf.free.Pop() : QueryRange{};
}

// Last first, so that the next borrower gets them in an order in which they adjoin.
void QueryStore::Return(QueryKind kind, std::span<const QueryRange> pieces) {
  const Lock lock(&mutex_);
  for (size_t i = pieces.size(); i > 0; --i) (void)shelves_[kind].free.Push(pieces[i - 1]);
}

void QueryStore::Destroy(const Device& device) {
  for (const Shelf& shelf : shelves_) {
    for (VkQueryPool pool : shelf.pools) device.next.DestroyQueryPool(device.handle, pool, nullptr);
  }
}

}  // namespace warpline::collector::vulkan
