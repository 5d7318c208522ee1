#include "common/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include "common/text.h"

namespace warpline {
namespace {

// No message of the API comes near it.
constexpr int kMaxMessageDepth = 32;

// Protobuf's parser bounds objects, but not arrays. It also takes strings in single quotes.
bool NestsTooDeep(std::string_view json) {
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at < json.size() && depth <= kMaxMessageDepth; ++at) {
    const char c = json[at];
    if (quote != 0) {
      if (c == '\\') ++at;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
    }
  }
  return depth > kMaxMessageDepth;
}

}  // namespace

std::string MessageToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const bool printed = google::protobuf::util::MessageToJsonString(message, &json, options).ok();
  return printed ? json : "null";
}

Status MessageFromJson(std::string_view json, google::protobuf::Message* message) {
  if (NestsTooDeep(json)) {
    return Error(Code::kInvalidArgument, "the JSON is nested past the limit of {} levels",
                 kMaxMessageDepth);
  }
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, message);
  if (status.ok()) return {};
  const std::string detail = ToUtf8(status.message().ToString());
  return Error(Code::kInvalidArgument, "not a valid {} in JSON: {}",
               message->GetDescriptor()->name(), Split(detail, '\n').front());
}

std::string JsonString(std::string_view text) {
  google::protobuf::StringValue value;
  value.set_value(ToUtf8(text));
  return MessageToJson(value);
}

}  // namespace warpline
