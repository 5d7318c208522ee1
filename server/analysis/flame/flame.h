// Adds up call stacks. docs/flame.md says how.
#pragma once

#include "common/status.h"
#include "server/analysis/flame/call_tree.h"
#include "server/analysis/flame/function_table.h"
#include "server/trace/trace.h"
#include "warpline/v1/flame.pb.h"

namespace warpline::server::flame {

// It keeps nothing of a trace, so only one need be in memory at a time.
class FlameBuilder {
 public:
  static constexpr size_t kMaxNodes = 30'000;

  explicit FlameBuilder(v1::GetFlameRequest request) : request_(std::move(request)) {}

  // In this order; the second only if the request names a baseline.
  Status Add(const Trace& trace);
  Status AddBaseline(const Trace& trace);
  v1::Flame Finish(size_t max_nodes = kMaxNodes) &&;

 private:
  // Its position in the reply's frames, to which it is added if need be.
  uint32_t FrameOf(uint32_t function);
  void WriteNodes(size_t max_nodes);
  void WriteFunctions();

  v1::GetFlameRequest request_;
  FunctionTable functions_;
  CallTree tree_;
  v1::Flame flame_;
  std::unordered_map<uint32_t, uint32_t> frames_;
  size_t frame_bytes_ = 0;
};

}  // namespace warpline::server::flame
