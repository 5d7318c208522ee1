#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/report/slice.h"
#include "warpline/v1/report.pb.h"

namespace warpline::server {

struct Track {
  v1::Track description;
  // In order of start; of two that start together, the longer comes first.
  std::vector<Slice> slices;
};

// A whole report in memory. Every id in it is in range and every time is valid.
struct Trace {
  const v1::Label& LabelOf(const Slice& slice) const { return labels[slice.label]; }
  const std::string& NameOf(const v1::Label& label) const { return strings[label.name()]; }

  v1::Origin origin;
  std::optional<v1::Ending> ending;
  // Kernel names are demangled.
  std::vector<std::string> strings = {""};
  std::vector<v1::Label> labels;
  std::vector<v1::Process> processes;
  // Each GPU once, however many processes saw it.
  std::vector<v1::Gpu> gpus;
  std::vector<Track> tracks;
  std::vector<v1::ClockPair> clocks;
  // Events, by cause.
  std::map<std::string, uint64_t> losses;
  std::vector<std::string> notes;
};

}  // namespace warpline::server
