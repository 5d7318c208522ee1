#include "server/api/grpc_glue.h"

namespace warpline::server {

std::string AddressOfPeer(std::string_view peer) {
  peer.remove_prefix(peer.find(':') + 1);
  peer = peer.substr(0, peer.rfind(':'));
  if (peer.starts_with("%5B") && peer.ends_with("%5D")) peer = peer.substr(3, peer.size() - 6);
  return std::string(peer);
}

}  // namespace warpline::server
