#include "server/trace/queues.h"

#include "common/text.h"

namespace warpline::server {

QueueTitles::QueueTitles(const Trace& trace) {
  for (const Track& track : trace.tracks) {
    const v1::Track& about = track.description;
    if (!IsQueueTrack(about) || about.name().empty()) continue;
    const std::string*& name = names_[QueueOfTrack(about)];
    if (name == nullptr || about.kind() == v1::TRACK_KIND_STREAM) name = &about.name();
  }
}

const std::string& QueueTitles::NameOf(const v1::Track& track) const {
  const auto found = names_.find(QueueOfTrack(track));
  return found == names_.end() ? track.name() : *found->second;
}

std::string QueueTitles::Of(const v1::Track& track) const {
  const std::string& name = NameOf(track);
  std::string title = name.empty() ? Format("Stream {}", track.stream()) : name;
  if (track.kind() == v1::TRACK_KIND_COMMAND_BUFFERS) title += ": command buffers";
  if (track.kind() == v1::TRACK_KIND_GPU_LABELS) title += ": labels";
  if (track.kind() == v1::TRACK_KIND_DRAWS) title += ": draws";
  return title;
}

}  // namespace warpline::server
