#pragma once

#include <functional>
#include <future>
#include <optional>
#include <span>
#include <vector>

#include "common/file.h"
#include "common/report/slice.h"

namespace warpline::server {

// Sorts any number of slices by track, then by start, the longer first; equals keep their order.
// Memory holds a run that fills and one that another thread sorts. Sorted runs wait in a file until
// they are merged.
class SliceSorter {
 public:
  using Visit = std::function<Status(std::span<const Slice>)>;

  // The file is made only if it is needed, and has no name for longer than a moment.
  SliceSorter(std::string spill_path, size_t run_slices)
      : spill_path_(std::move(spill_path)), run_slices_(run_slices) {}

  Status Add(std::span<const Slice> slices);
  uint64_t size() const { return size_; }
  // Gives them all in order, some of one track at a time.
  Status Drain(const Visit& visit) &&;

 private:
  // Waits for the last run to be written, and starts on what has arrived.
  Status StartSpill();
  void SortRun();
  Status Spill();

  std::string spill_path_;
  size_t run_slices_;
  uint64_t size_ = 0;
  std::vector<Slice> arrived_;

  // While `spilling_` runs, these are its thread's.
  std::vector<Slice> full_;
  std::vector<Slice> sorted_;
  std::optional<File> spill_;
  // Where each run begins in the file, and where the last ends.
  std::vector<uint64_t> run_offsets_ = {0};
  // Last, so that it ends before they are destroyed.
  std::future<Status> spilling_;
};

}  // namespace warpline::server
