#include "agent/collector/counters/range_filter.h"

#include "agent/collector/block_writer.h"

namespace warpline::collector::range_filter {
namespace {

std::atomic<int64_t> open_ranges;

bool IsJoined(std::string_view whole, std::string_view first, char mark, std::string_view second) {
  return whole.size() == first.size() + 1 + second.size() && whole[first.size()] == mark &&
         std::string_view(whole.data(), first.size()) == first && whole.ends_with(second);
}

}  // namespace

bool Open(const wire::CounterOptions& options, std::string_view domain, std::string_view name) {
  const std::string_view wanted = BoundedText(options.nvtx_range.data(), options.nvtx_range.size());
  if (wanted != name && !IsJoined(wanted, domain, ':', name) &&
      !IsJoined(wanted, name, '@', domain)) {
    return false;
  }
  open_ranges.fetch_add(1);
  return true;
}

void Close() { open_ranges.fetch_sub(1); }

bool Passes(const wire::CounterOptions& options) {
  return options.nvtx_range[0] == '\0' || open_ranges > 0;
}

}  // namespace warpline::collector::range_filter
