// What the program did, by its own count.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "tests/workloads/vulkan/gpu.h"

namespace vulkan_cases {

enum Counter {
  kFrames,
  kSubmits,
  // Primary ones.
  kCommandBuffers,
  // A suspended pass and all that resume it are one.
  kPasses,
  kDraws,
  kVertices,
  kDispatches,
  kInvocations,
  kCopies,
  kFills,
  kLabels,
  kCounterCount,
};
using Counts = std::array<uint64_t, kCounterCount>;

// Any thread may call this.
void Tally(const Counts& counts);
void Tally(Counter counter);

void AddToChecksum(const Buffer& buffer);
// `json` is the value, as JSON.
void Note(const std::string& key, const std::string& json);
// Prints the counts, the checksum and the notes as one line of JSON.
void PrintTally();

}  // namespace vulkan_cases
