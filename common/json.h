// Messages in protobuf's standard JSON mapping, with fields named as in the .proto files.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "common/status.h"

namespace warpline {

std::string MessageToJson(const google::protobuf::Message& message);
// An unknown field is an error, so that a misspelt option is not silently ignored.
Status MessageFromJson(std::string_view json, google::protobuf::Message* message);
// `text` as a JSON string, with its quotes.
std::string JsonString(std::string_view text);

}  // namespace warpline
