#pragma once

#include <map>
#include <tuple>

#include "common/report/writer.h"

namespace warpline::agent {

// The labels of memory's events, which are few and so last as long as the writer.
class MemoryLabels {
 public:
  struct Description {
    v1::SliceKind kind;
    v1::MemoryKind memory;
    v1::Allocator allocator;
    v1::CopyDirection direction;
    v1::MigrationCause cause;
    bool operator<(const Description& other) const {
      return std::tie(kind, memory, allocator, direction, cause) <
             std::tie(other.kind, other.memory, other.allocator, other.direction, other.cause);
    }
  };

  explicit MemoryLabels(ReportWriter* writer) : writer_(writer) {}

  uint32_t IdOf(const Description& description);
  // For a label that gets more before it is interned.
  v1::Label Describe(const Description& description);

 private:
  ReportWriter* writer_;
  std::map<Description, uint32_t> ids_;
};

}  // namespace warpline::agent
