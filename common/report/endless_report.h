#pragma once

#include <string_view>

#include "common/report/slice.h"
#include "warpline/v1/report.pb.h"

namespace warpline {

// Takes the place of a ReportWriter's file in a recording that may go on for days, and so has to
// forget. What a program can make without end gets a brief id here, as ReportWriter describes.
class EndlessReport {
 public:
  virtual ~EndlessReport() = default;

  virtual uint32_t generation() const = 0;
  virtual uint32_t InternString(std::string_view text) = 0;
  virtual uint32_t InternLabel(const v1::Label& label) = 0;
  virtual uint32_t InternStack(uint32_t caller, uint32_t frame) = 0;

  // What a file's next chunk would hold. It comes before the slices that need it.
  virtual void Add(const v1::Metadata& metadata) = 0;
  virtual void Add(const Slice& slice) = 0;
};

}  // namespace warpline
