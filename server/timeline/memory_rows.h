// The rows of allocated bytes and of failed allocations.
#pragma once

#include <span>

#include "server/timeline/layout.h"

namespace warpline::server {

// The levels come from the ledger that answers GetMemory, so the two agree. It needs the events of
// memory at once, and of other tracks only when they began and ended.
class MemoryRowWriter {
 public:
  // It keeps those slices in the tracks of `tables` until Write.
  MemoryRowWriter(Trace* tables, uint64_t max_events) : tables_(*tables), max_events_(max_events) {}

  // Some of one track's slices, in order and on the report's clock.
  void Add(std::span<const Slice> slices);
  // False if there were more than `max_events`; it then writes nothing.
  bool Write(IndexWriter* out, WrittenRows* rows);

 private:
  void Keep(const Slice& slice);

  Trace& tables_;
  uint64_t max_events_;
  uint64_t event_count_ = 0;
};

}  // namespace warpline::server
