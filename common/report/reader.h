#pragma once

#include <span>

#include "common/file.h"
#include "common/report/slice.h"
#include "warpline/v1/report.pb.h"

namespace warpline {

// Receives a report's chunks in order. The ids in them have not been checked.
class ReportSink {
 public:
  virtual ~ReportSink() = default;
  virtual Status OnMetadata(const v1::Metadata& metadata) = 0;
  virtual Status OnSlices(std::span<const Slice> slices) = 0;
  // After each chunk: the share of the file that has been read.
  virtual Status OnProgress(double /*share*/) { return {}; }
};

// A file that ends inside a chunk is read up to that chunk, and the sink gets a note of it.
// A chunk that is whole but damaged fails the read.
Status ReadReport(const File& file, ReportSink* sink);

}  // namespace warpline
