#include "tests/workloads/vulkan/tally.h"

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <map>

namespace vulkan_cases {
namespace {

constexpr const char* kCounterNames[kCounterCount] = {
    "frames",     "submits",     "command_buffers", "passes", "draws", "vertices",
    "dispatches", "invocations", "copies",          "fills",  "labels"};

std::array<std::atomic<uint64_t>, kCounterCount> totals;
uint64_t checksum = 0;
std::map<std::string, std::string> notes;

}  // namespace

void Tally(const Counts& counts) {
  for (int i = 0; i < kCounterCount; ++i) totals[i] += counts[i];
}

void Tally(Counter counter) { ++totals[counter]; }

void AddToChecksum(const Buffer& buffer) {
  for (const uint32_t word : buffer.words) checksum = (checksum ^ word) * 0x100000001b3;
}

void Note(const std::string& key, const std::string& json) { notes[key] = json; }

void PrintTally() {
  std::printf("{\"checksum\": \"%016" PRIx64 "\"", checksum);
  for (int i = 0; i < kCounterCount; ++i) {
    std::printf(", \"%s\": %" PRIu64, kCounterNames[i], totals[i].load());
  }
  for (const auto& [key, json] : notes) std::printf(", \"%s\": %s", key.c_str(), json.c_str());
  std::printf("}\n");
  std::fflush(stdout);
}

}  // namespace vulkan_cases
