// What a slice stands for, by the conventions of the tool that wrote it.
#pragma once

#include "server/formats/perfetto/sequence.h"

namespace warpline::server::perfetto {

struct Meaning {
  // As in a Slice.
  uint64_t value = 0;
  uint64_t object = 0;
  uint32_t label = 0;
  uint32_t correlation = 0;
  uint32_t context = 0;
  // The track that it goes on. Unspecified for what is left out.
  v1::TrackKind track = v1::TRACK_KIND_UNSPECIFIED;
  // Of GPU work, where the event itself says. A frame's stream is its swap chain, a tensor's
  // its thread, and paging's its row.
  std::optional<uint32_t> gpu;
  std::optional<uint32_t> stream;
};

struct NamedEvent {
  const pb::Event& event;
  Arguments arguments;
  std::string_view category;
  std::string_view name;
  bool instant;
  // It is on a thread's own track, where slices nest.
  bool on_thread;
};

Meaning MeaningOf(const NamedEvent& named, ReportBuilder* report);
// Of a render pass, a dispatch or the like, on one of a GPU's hardware queues.
Meaning MeaningOfStage(const pb::GpuStage& stage, const Sequence& sequence, ReportBuilder* report);
// A stage's id may be 0, which as a correlation is none.
inline uint32_t CorrelationOfStage(uint64_t id) { return static_cast<uint32_t>(id) + 1; }

// Each is empty for another tool's category. ROCm's also names the origin's tool.
std::optional<Meaning> OwnMeaning(const NamedEvent& event, ReportBuilder* report);
std::optional<Meaning> RocmMeaning(const NamedEvent& event, ReportBuilder* report);

// What those are made of.
Meaning AsCall(const NamedEvent& event, uint32_t correlation, ReportBuilder* report);
Meaning AsRange(const NamedEvent& event, std::string_view domain, v1::Annotation annotation,
                ReportBuilder* report);
Meaning OnThread(v1::TrackKind track, v1::SliceKind kind, const NamedEvent& event,
                 ReportBuilder* report);
Meaning LeftOut(std::string_view what, ReportBuilder* report);

}  // namespace warpline::server::perfetto
