// What the agent and its sampler send each other. Both are one program, so structures go as they
// are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpline::agent {

// In place of a GPU's number.
constexpr uint32_t kEveryGpu = UINT32_MAX;
constexpr size_t kMaxPacketBytes = size_t{32} << 10;

enum class PacketKind : uint32_t {
  // To the sampler, in place of all earlier ones. `number` counts the orders. The body has a line
  // "PERIOD_NS UUID" for each wish, where an empty UUID means every GPU.
  kOrder,
  // The order `number` is in force, and all that was sampled before it has been sent.
  kObeyed,
  // The body is a v1::GpuHistory without points.
  kGpu,
  // The body is an array of Reading.
  kReadings,
  // `number` readings were lost.
  kLost,
  // The body says what the source `number` cannot sample now. Empty means nothing.
  kProblem,
};

struct PacketHeader {
  PacketKind kind;
  uint32_t gpu = kEveryGpu;
  uint64_t number = 0;
};

struct Packet {
  PacketHeader header;
  std::string body;
};

// `socket` is of the type SOCK_SEQPACKET. A failure shows as the end of what is received.
void SendPacket(int socket, const PacketHeader& header, std::string_view body = {});
// Waits for one. Absent once the other side has gone.
std::optional<Packet> ReceivePacket(int socket);

}  // namespace warpline::agent
