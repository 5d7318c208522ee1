#pragma once

#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/status.h"

namespace warpline {

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once instead of in every file.
template <typename... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... arguments) {
  return FormatArguments(format, fmt::make_format_args(arguments...));
}

template <typename... Args>
Status Error(Code code, fmt::format_string<Args...> format, Args&&... arguments) {
  return {code, FormatArguments(format, fmt::make_format_args(arguments...))};
}

// Keeps empty parts.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);
// As a shell needs it, to give a command that can be pasted.
std::string ShellQuoted(std::string_view word);

template <typename Range>
std::string Join(const Range& parts, std::string_view separator) {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

// Empty unless all of `text` is a number that fits.
template <typename Integer>
std::optional<Integer> ParseInteger(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool IsUtf8(std::string_view text);
// Replaces each invalid byte with U+FFFD. Protobuf refuses a message with such a byte in a string.
std::string ToUtf8(std::string_view text);
std::string Hex(std::string_view bytes);

// A map that a string_view can search without a copy.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace warpline
