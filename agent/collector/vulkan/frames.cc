#include "agent/collector/vulkan/frames.h"

#include <strings.h>

#include "agent/collector/layers/handle_map.h"
#include "agent/collector/layers/output.h"
#include "agent/collector/layers/vector.h"
#include "agent/collector/vulkan/protocol.h"

namespace warpline::collector::vulkan {
namespace {

using wire::FrameEnd;

// An Output guards each.
struct Series {
  FrameEnd ended_by;
  uint32_t window = 0;
  // Of the frame that is under way; 0 before the first.
  int64_t start_ns = 0;
  // The thread that began it, if known, and how long it had waited in all by then.
  uint32_t thread = 0;
  int64_t waited_ns = 0;
};

constinit Series by_label = {FrameEnd::kLabel};
constinit Series by_submission = {FrameEnd::kSubmission};
constinit HandleMap<Series*> windows;
constinit HandleMap<Series*> swap_chains;
std::atomic<uint32_t> last_window;
constinit thread_local int64_t thread_waited_ns = 0;

Series* SeriesOf(FrameEnd ended_by) {
  return ended_by == FrameEnd::kLabel ? &by_label : &by_submission;
}

void Restart(Series* series, int64_t time_ns) {
  series->start_ns = time_ns;
  series->thread = CachedThreadId();
  series->waited_ns = thread_waited_ns;
}

void EndFrameOf(Series* series, int64_t time_ns) {
  const wire::Options* options = LayerOptions();
  if (series == nullptr || options == nullptr) return;
  const FrameEnd wanted = options->vulkan_options.frame_end;
  if (wanted != FrameEnd::kAny && wanted != series->ended_by) return;
  Output output;
  // Two threads may end frames at once.
  const int64_t end_ns = std::max(time_ns, series->start_ns);
  if (series->start_ns != 0 && IsCaptured(series->start_ns) && IsCaptured(end_ns)) {
    const int64_t busy_ns = end_ns - series->start_ns - (thread_waited_ns - series->waited_ns);
    output.Write(wire::Frame{.ended_by = series->ended_by,
                             .window = series->window,
                             .start_ns = series->start_ns,
                             .end_ns = end_ns,
                             .cpu_busy_ns = series->thread == CachedThreadId() ? busy_ns : -1});
  }
  Restart(series, end_ns);
}

}  // namespace

bool IsFrameLabel(std::string_view label) {
  const wire::Options* options = LayerOptions();
  if (options == nullptr) return false;
  const auto& chosen = options->vulkan_options.frame_label;
  const std::string_view name =
      chosen[0] != 0 ? BoundedText(chosen.data(), chosen.size()) : "frame";
  if (label.size() < name.size() || strncasecmp(label.data(), name.data(), name.size()) != 0) {
    return false;
  }
  label.remove_prefix(name.size());
  return label.find_first_not_of("0123456789 #:_-") == std::string_view::npos;
}

void AddWait(int64_t duration_ns) { thread_waited_ns += duration_ns; }

void StartFrames(FrameEnd ended_by, int64_t time_ns) {
  const Output output;
  Series* series = SeriesOf(ended_by);
  if (series->start_ns == 0) series->start_ns = time_ns;
}

void EndFrame(FrameEnd ended_by, int64_t time_ns) { EndFrameOf(SeriesOf(ended_by), time_ns); }

void AddSwapChain(VkSurfaceKHR surface, VkSwapchainKHR swap_chain) {
  Series* series = windows.Get(surface);
  if (series == nullptr) {
    series = New<Series>(FrameEnd::kPresent, ++last_window);
    if (series == nullptr || !windows.Put(surface, series)) return Delete(series);
  }
  swap_chains.Put(swap_chain, series);
}

void ForgetSwapChain(VkSwapchainKHR swap_chain) { swap_chains.Take(swap_chain); }

void ForgetWindow(VkSurfaceKHR surface) { Delete(windows.Take(surface)); }

void StartFrames(VkSwapchainKHR swap_chain, int64_t time_ns) {
  Series* series = swap_chains.Get(swap_chain);
  const Output output;
  if (series != nullptr && series->start_ns == 0) Restart(series, time_ns);
}

void EndFrame(VkSwapchainKHR swap_chain, int64_t time_ns) {
  EndFrameOf(swap_chains.Get(swap_chain), time_ns);
}

}  // namespace warpline::collector::vulkan
