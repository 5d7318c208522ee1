#pragma once

#include <array>
#include <string>

#include "agent/collector/protocol.h"
#include "agent/run/process_tracks.h"

namespace warpline::agent {

// Turns one process's records of Vulkan pipelines into a report's pipelines and compilations.
class PipelineRecorder {
 public:
  // What a pipeline's work needs of it.
  struct Known {
    uint64_t key = 0;
    std::string name;
    // Of a compute pipeline; zeros if it is not known.
    std::array<uint32_t, 3> workgroup_size{};
  };

  PipelineRecorder(ReportWriter* writer, ProcessTracks* tracks)
      : writer_(writer), tracks_(tracks) {}

  // False if the record is too short for its type, or is not one of these.
  bool Dispatch(wire::Type type, std::string_view record);
  // Null if it is unknown. It is valid until the next Dispatch.
  const Known* Find(uint32_t number) const;

 private:
  ReportWriter* writer_;
  ProcessTracks* tracks_;
};

}  // namespace warpline::agent
