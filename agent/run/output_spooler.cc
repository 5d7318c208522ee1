#include "agent/run/output_spooler.h"

#include "common/text.h"

namespace warpline::agent {

void OutputSpooler::Add(const OutputFrame& frame) {
  // After a failed write the file may end inside a frame, so nothing more can follow.
  if (reason_.empty()) {
    const std::string bytes = EncodeOutputFrame(frame);
    reason_ = size_ + bytes.size() > max_bytes_
                  ? Format("a run keeps at most {} MiB", max_bytes_ >> 20)
                  : file_.WriteAt(size_, bytes).message();
    size_ += bytes.size();
  }
  if (!reason_.empty()) dropped_bytes_ += frame.data.size();
}

std::string OutputSpooler::Warning() const {
  if (dropped_bytes_ == 0) return {};
  return Format("The last {} bytes of the program's output were dropped: {}.", dropped_bytes_,
                reason_);
}

}  // namespace warpline::agent
