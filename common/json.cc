#include "common/json.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include "common/text.h"

namespace warpline {

std::string MessageToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const bool printed = google::protobuf::util::MessageToJsonString(message, &json, options).ok();
  return printed ? json : "null";
}

Status MessageFromJson(std::string_view json, google::protobuf::Message* message) {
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
