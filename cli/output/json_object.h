#pragma once

#include <google/protobuf/message.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::cli {

// The CLI's JSON. Unlike protobuf's own mapping it suits scripts: 64-bit integers are numbers, and
// an enum is its last words in lower case, such as "ok" for CHECK_STATUS_OK.
class JsonObject {
 public:
  JsonObject() = default;
  explicit JsonObject(const google::protobuf::Message& message) { AddFields(message); }

  // `json` is already JSON.
  JsonObject& Add(std::string_view key, std::string_view json);
  JsonObject& AddFields(const google::protobuf::Message& message,
                        std::initializer_list<std::string_view> except = {});
  std::string Text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

std::string JsonArray(const std::vector<std::string>& values);
std::string EnumWord(const google::protobuf::EnumDescriptor* type, int number);

// {"key": [...]} and a newline, with `to_json` giving each item's object.
template <typename Items, typename ToJson>
std::string JsonList(std::string_view key, const Items& items, ToJson to_json) {
  std::vector<std::string> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(to_json(item).Text());
  return JsonObject().Add(key, JsonArray(values)).Text() + "\n";
}

}  // namespace warpline::cli
