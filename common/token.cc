#include "common/token.h"

#include <openssl/sha.h>
#include <sys/random.h>

#include <algorithm>
#include <cstdlib>

#include "common/text.h"

namespace warpline {
namespace {

constexpr size_t kIdBytes = 6;
constexpr size_t kSecretBytes = 20;
constexpr size_t kMaxTokenLength = 256;

bool IsHexOf(size_t bytes, std::string_view text) {
  return text.size() == 2 * bytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::string RandomHex(size_t bytes) {
  std::string random(bytes, '\0');
  // A predictable secret would be worse than no server.
  if (getrandom(random.data(), bytes, 0) != static_cast<ssize_t>(bytes)) std::abort();
  return Hex(random);
}

std::string Sha256Hex(std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return Hex(digest);
}

bool IsSha256Hex(std::string_view text) { return IsHexOf(SHA256_DIGEST_LENGTH, text); }

std::string NewId() { return RandomHex(kIdBytes); }

bool IsId(std::string_view text) { return IsHexOf(kIdBytes, text); }

std::string NewTokenSecret() { return "wl_" + RandomHex(kSecretBytes); }

std::string TokenWithPin(std::string_view secret, std::string_view pin) {
  return pin.empty() ? std::string(secret) : Format("{}.{}", secret, pin);
}

std::string_view TokenSecret(std::string_view token) { return token.substr(0, token.find('.')); }

std::string_view TokenPin(std::string_view token) {
  return token.substr(std::min(token.size(), TokenSecret(token).size() + 1));
}

bool LooksLikeToken(std::string_view token) {
  return token.starts_with("wl_") && token.size() <= kMaxTokenLength &&
         std::all_of(token.begin(), token.end(), [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace warpline
