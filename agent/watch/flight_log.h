#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/watch/brief_table.h"
#include "warpline/v1/report.pb.h"

namespace warpline::agent {

// All that a flight recorder remembers. A copy shares the slices, and can go to another thread.
struct FlightLog {
  struct Chunk {
    // As in a file, with its header.
    std::shared_ptr<const std::string> bytes;
    // When it was closed. A slice comes after it has ended, so all of them ended before this.
    int64_t closed_ns;
    uint32_t generation;
  };
  struct BriefLabel {
    v1::Label label;
    // A range that the rule names.
    bool watched;
  };
  struct Stack {
    uint32_t caller;
    uint32_t frame;
  };
  struct Loss {
    int64_t time_ns;
    v1::Loss what;
  };
  struct Note {
    int64_t time_ns;
    std::string text;
  };
  template <typename Entry>
  struct Dated {
    Entry entry;
    uint32_t generation;
  };

  // These two are null for an id that has been forgotten.
  const std::string* FindString(uint32_t id) const {
    return id < strings.size() ? &strings[id] : brief_strings.Find(id);
  }
  const v1::Label* FindLabel(uint32_t id) const {
    if (id < labels.size()) return &labels[id];
    const BriefLabel* brief = brief_labels.Find(id);
    return brief != nullptr ? &brief->label : nullptr;
  }

  // The program's code bounds these.
  std::vector<std::string> strings = {""};
  std::vector<v1::Label> labels;
  std::vector<v1::Frame> frames;
  std::map<uint32_t, v1::Gpu> gpus;

  BriefTable<std::string> brief_strings;
  BriefTable<BriefLabel> brief_labels;
  BriefTable<Stack> stacks;
  std::map<uint32_t, Dated<v1::Process>> processes;
  std::map<uint32_t, Dated<v1::Track>> tracks;

  std::deque<Chunk> chunks;
  std::deque<Loss> losses;
  // Each with the latest time at which it was made.
  std::vector<Note> notes;
  // What came before this was dropped for want of memory, though it was still wanted.
  int64_t overflowed_ns = 0;
};

}  // namespace warpline::agent
