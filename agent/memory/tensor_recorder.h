#pragma once

#include <cstdint>
#include <map>

#include "agent/collector/memory/protocol.h"
#include "agent/run/capture_window.h"
#include "agent/run/process_tracks.h"

namespace warpline::agent {

// Turns what one process's PyTorch allocator reports into slices.
class TensorRecorder {
 public:
  TensorRecorder(ReportWriter* writer, ProcessTracks* tracks, const CaptureWindow& window)
      : writer_(writer), tracks_(tracks), stop_ns_(window.stop_ns) {}

  // Each thread's come in order, but not in order with another's.
  void Add(const wire::Tensor& tensor, uint32_t thread);

  // For a collector that was switched on ahead of the window.
  void SkipBefore(int64_t time_ns) { skip_before_ns_ = time_ns; }

 private:
  uint32_t LabelOf(v1::SliceKind kind);
  // Whether it may be the first of its GPU after those that were skipped.
  bool MayOpenWindow(const wire::Tensor& tensor);

  ReportWriter* writer_;
  ProcessTracks* tracks_;
  int64_t skip_before_ns_ = 0;
  int64_t stop_ns_;
  std::map<v1::SliceKind, uint32_t> labels_;
  // By device.
  std::map<uint32_t, int64_t> earliest_ns_;
};

}  // namespace warpline::agent
