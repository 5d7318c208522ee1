#include "common/labels.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "common/text.h"

namespace warpline {
namespace {

constexpr size_t kMaxHostLabels = 32;
constexpr size_t kMaxLabelWordBytes = 128;

bool IsLabelWord(std::string_view word) {
  return !word.empty() && word.size() <= kMaxLabelWordBytes && word.front() != '-' &&
         std::all_of(word.begin(), word.end(), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == '/';
         });
}

Status UnusableLabel(std::string_view item) {
  return Error(Code::kInvalidArgument,
               "'{}' is not a usable label: write KEY=VALUE, each with 1 to {} letters, digits and "
               ". - _ /",
               item.substr(0, 2 * kMaxLabelWordBytes), kMaxLabelWordBytes);
}

}  // namespace

Status ValidateHostLabels(const HostLabels& labels) {
  if (labels.size() > kMaxHostLabels) {
    return Error(Code::kInvalidArgument, "a host or a selector has at most {} labels",
                 kMaxHostLabels);
  }
  for (const auto& [key, value] : labels) {
    if (!IsLabelWord(key) || !IsLabelWord(value)) return UnusableLabel(Format("{}={}", key, value));
  }
  return {};
}

Result<HostLabels> ParseHostLabels(const std::vector<std::string>& items) {
  HostLabels labels;
  for (const std::string& item : items) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) return UnusableLabel(item);
    const std::string key = item.substr(0, equals);
    const std::string value = item.substr(equals + 1);
    if (labels.contains(key) && labels.at(key) != value) {
      return Error(Code::kInvalidArgument, "the label {} is given two values", key);
    }
    labels[key] = value;
  }
  RETURN_IF_ERROR(ValidateHostLabels(labels));
  return labels;
}

bool MatchesSelector(const HostLabels& labels, const HostLabels& selector) {
  return std::all_of(selector.begin(), selector.end(), [&](const auto& wanted) {
    const auto found = labels.find(wanted.first);
    return found != labels.end() && found->second == wanted.second;
  });
}

std::string DescribeHostLabels(const HostLabels& labels) {
  std::vector<std::string> items;
  for (const auto& [key, value] :
       std::map<std::string, std::string>(labels.begin(), labels.end())) {
    items.push_back(Format("{}={}", key, value));
  }
  return Join(items, ",");
}

}  // namespace warpline
