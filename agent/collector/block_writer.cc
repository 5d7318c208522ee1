#include "agent/collector/block_writer.h"

#include <sys/prctl.h>

#include <bit>

namespace warpline::collector {
namespace {

// The lowest free block, so that a process touches no more pages than it needs.
int ClaimIndex(wire::Control* control) {
  for (size_t word = 0; word < control->claimed.size(); ++word) {
    uint64_t claimed = control->claimed[word].load(std::memory_order_relaxed);
    while (claimed != UINT64_MAX) {
      const int bit = std::countr_one(claimed);
      claimed = control->claimed[word].fetch_or(uint64_t{1} << bit);
      if ((claimed >> bit & 1) == 0) return static_cast<int>(word * 64) + bit;
    }
  }
  return -1;
}

}  // namespace

void BlockWriter::Close() {
  if (header_ != nullptr) header_->state.store(wire::BlockState::kClosed);
  header_ = nullptr;
  used_ = wire::kBlockBytes;
}

bool BlockWriter::ClaimBlock() {
  Close();
  const int index = ClaimIndex(&memory_->control);
  if (index < 0) return false;
  header_ = &memory_->headers[index];
  block_ = memory_->blocks[index].data();
  used_ = 0;
  header_->used.store(0, std::memory_order_relaxed);
  header_->sequence = memory_->control.next_sequence.fetch_add(1);
  header_->thread = thread_;
  header_->thread_name = {};
  if (thread_ != 0) prctl(PR_GET_NAME, header_->thread_name.data());
  header_->state.store(wire::BlockState::kOpen);
  return true;
}

}  // namespace warpline::collector
