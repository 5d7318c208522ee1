#include "cli/output/json_object.h"

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "common/json.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// `index` is negative for a field that is not repeated.
std::string ValueOf(const Message& message, const Field* field, int index) {
  const google::protobuf::Reflection* fields = message.GetReflection();
#define WL_GET(type) \
  (index < 0 ? fields->Get##type(message, field) : fields->GetRepeated##type(message, field, index))
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return std::to_string(WL_GET(Int32));
    case Field::CPPTYPE_INT64:
      return std::to_string(WL_GET(Int64));
    case Field::CPPTYPE_UINT32:
      return std::to_string(WL_GET(UInt32));
    case Field::CPPTYPE_UINT64:
      return std::to_string(WL_GET(UInt64));
    case Field::CPPTYPE_DOUBLE:
      return std::isfinite(WL_GET(Double)) ? Format("{}", WL_GET(Double)) : "null";
    case Field::CPPTYPE_FLOAT:
      return Format("{}", WL_GET(Float));
    case Field::CPPTYPE_BOOL:
      return Format("{}", WL_GET(Bool));
    case Field::CPPTYPE_ENUM:
      return JsonString(EnumWord(field->enum_type(), WL_GET(EnumValue)));
    case Field::CPPTYPE_STRING:
      return JsonString(WL_GET(String));
    case Field::CPPTYPE_MESSAGE:
      return JsonObject(WL_GET(Message)).Text();
  }
#undef WL_GET
  return "null";
}

std::string MapOf(const Message& message, const Field* field) {
  std::map<std::string, std::string> sorted;
  for (const Message& entry :
       message.GetReflection()->GetRepeatedFieldRef<Message>(message, field)) {
    const google::protobuf::Descriptor* type = field->message_type();
    sorted[entry.GetReflection()->GetString(entry, type->map_key())] =
        ValueOf(entry, type->map_value(), -1);
  }
  JsonObject object;
  for (const auto& [key, value] : sorted) object.Add(key, value);
  return object.Text();
}

std::string FieldOf(const Message& message, const Field* field) {
  const google::protobuf::Reflection* fields = message.GetReflection();
  if (field->is_map()) return MapOf(message, field);
  if (!field->is_repeated()) {
    const bool absent = field->has_presence() && !fields->HasField(message, field);
    return absent ? "null" : ValueOf(message, field, -1);
  }
  std::vector<std::string> values(fields->FieldSize(message, field));
  for (int i = 0; i < std::ssize(values); ++i) values[i] = ValueOf(message, field, i);
  return JsonArray(values);
}

}  // namespace

JsonObject& JsonObject::Add(std::string_view key, std::string_view json) {
  members_ += Format("{}{}:{}", members_.empty() ? "" : ",", JsonString(key), json);
  return *this;
}

JsonObject& JsonObject::AddFields(const Message& message,
                                  std::initializer_list<std::string_view> except) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    if (std::find(except.begin(), except.end(), field->name()) != except.end()) continue;
    Add(field->name(), FieldOf(message, field));
  }
  return *this;
}

std::string JsonArray(const std::vector<std::string>& values) {
  return "[" + Join(values, ",") + "]";
}

std::string EnumWord(const google::protobuf::EnumDescriptor* type, int number) {
  const google::protobuf::EnumValueDescriptor* value = type->FindValueByNumber(number);
  if (value == nullptr) return std::to_string(number);
  // Values start with their type's name, in which each capital begins a word.
  const std::string& name = type->name();
  const size_t words =
      std::count_if(name.begin(), name.end(), [](unsigned char c) { return std::isupper(c); });
  return Lowercase(value->name().substr(name.size() + words));
}

}  // namespace warpline::cli
