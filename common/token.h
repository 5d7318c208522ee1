// A token is "wl_SECRET" or "wl_SECRET.PIN". The server knows the secret's hash. The pin is the
// SHA-256 of the server's certificate, so whoever holds a token can also tell the real server.
#pragma once

#include <string>
#include <string_view>

namespace warpline {

std::string RandomHex(size_t bytes);
std::string Sha256Hex(std::string_view data);
bool IsSha256Hex(std::string_view text);

// Names a run, a report or an upload. Ids are safe as file names.
std::string NewId();
bool IsId(std::string_view text);

std::string NewTokenSecret();
std::string TokenWithPin(std::string_view secret, std::string_view pin);
std::string_view TokenSecret(std::string_view token);
// Empty if the token has none.
std::string_view TokenPin(std::string_view token);
// Whether `token` could be one; anything else must not go into a header.
bool LooksLikeToken(std::string_view token);

}  // namespace warpline
