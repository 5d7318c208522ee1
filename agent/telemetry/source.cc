#include "agent/telemetry/source.h"

#include "agent/telemetry/packet.h"

namespace warpline::agent {

void Outlet::Send(const std::vector<Reading>& readings) const {
  static_assert(kMaxPacketBytes % sizeof(Reading) == 0);
  const std::string_view bytes(reinterpret_cast<const char*>(readings.data()),
                               readings.size() * sizeof(Reading));
  for (size_t sent = 0; sent < bytes.size(); sent += kMaxPacketBytes) {
    SendPacket(socket_, {PacketKind::kReadings, gpu_}, bytes.substr(sent, kMaxPacketBytes));
  }
}

void Outlet::CountLost(uint64_t readings) const {
  if (readings > 0) SendPacket(socket_, {PacketKind::kLost, gpu_, readings});
}

void Outlet::SetProblem(const std::string& problem) {
  if (problem == problem_) return;
  problem_ = problem;
  SendPacket(socket_, {PacketKind::kProblem, gpu_, source_}, problem);
}

}  // namespace warpline::agent
