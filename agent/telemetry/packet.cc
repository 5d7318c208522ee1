#include "agent/telemetry/packet.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace warpline::agent {

void SendPacket(int socket, const PacketHeader& header, std::string_view body) {
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes += body.substr(0, kMaxPacketBytes);
  TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

std::optional<Packet> ReceivePacket(int socket) {
  std::array<char, sizeof(PacketHeader) + kMaxPacketBytes> bytes;
  ssize_t count = 0;
  // A side that leaves packets unread resets the other, whose own can still be read afterwards.
  do {
    count = recv(socket, bytes.data(), bytes.size(), 0);
  } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
  if (count < static_cast<ssize_t>(sizeof(PacketHeader))) return std::nullopt;
  Packet packet{};
  std::memcpy(&packet.header, bytes.data(), sizeof packet.header);
  packet.body.assign(bytes.data() + sizeof packet.header, bytes.data() + count);
  return packet;
}

}  // namespace warpline::agent
