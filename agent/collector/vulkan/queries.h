// The layer's query pools, which command buffers borrow a piece at a time.
#pragma once

#include <pthread.h>

#include <array>

#include "agent/collector/layers/vector.h"
#include "agent/collector/vulkan/functions.h"

namespace warpline::collector::vulkan {

struct Device;

enum QueryKind : uint8_t { kTimestamp, kDrawStatistics, kDispatchStatistics, kQueryKindCount };
inline constexpr std::array kQueryKinds = {kTimestamp, kDrawStatistics, kDispatchStatistics};

// How many 64-bit numbers a query gives.
constexpr uint32_t WordsOf(QueryKind kind) { return kind == kDrawStatistics ? 3 : 1; }

struct QueryRange {
  VkQueryPool pool = VK_NULL_HANDLE;
  uint32_t first = 0;
  uint32_t count = 0;
};

// Queries in the order of their use. Ranges that adjoin are joined, since each costs two commands.
class QueryList {
 public:
  [[nodiscard]] bool Add(const QueryRange& range);
  [[nodiscard]] bool Add(const QueryList& other);
  void Clear();

  std::span<const QueryRange> ranges() const { return {ranges_.data(), ranges_.size()}; }
  size_t count() const { return count_; }

 private:
  Vector<QueryRange> ranges_;
  size_t count_ = 0;
};

using QueryLists = std::array<QueryList, kQueryKindCount>;

// For any thread.
class QueryStore {
 public:
  static constexpr uint32_t kPieceQueries = 32;
  // Of each kind, in all the command buffers that exist.
  static constexpr uint32_t kMaxQueries = 1 << 20;

  // Empty past the limit, or if the driver has no memory.
  QueryRange Borrow(const Device& device, QueryKind kind);
  void Return(QueryKind kind, std::span<const QueryRange> pieces);
  void Destroy(const Device& device);

 private:
  struct Shelf {
    Vector<VkQueryPool> pools;
    // It has room for all the pools' pieces.
    Vector<QueryRange> free;
  };

  static bool AddPool(const Device& device, QueryKind kind, Shelf* shelf);

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::array<Shelf, kQueryKindCount> shelves_;
};

}  // namespace warpline::collector::vulkan
