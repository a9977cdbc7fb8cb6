#include "json/flow_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include <weir/codec.hpp>
#include <weir/detail/text.hpp>

#include "json/parts.hpp"

namespace weir::json {
namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view list_prefix = "list:";
constexpr std::string_view message_prefix = "message:";
/// From here up, a JSON number may be read as its neighbour.
constexpr double inexact = 0x1p53;

/// Protobuf would refuse it too, but only after work and a stack that grow with the depth.
void check_depth(std::string_view json) {
  const int most = protobuf::io::CodedInputStream::GetDefaultRecursionLimit();
  int depth = 0;
  // Protobuf also takes single quotes.
  char quote = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char next = json[at];
    if (next == '\\') ++at;
    if (quote != 0) {
      if (next == quote) quote = 0;
      continue;
    }
    if (next == '"' || next == '\'') quote = next;
    if (next == ']' || next == '}') --depth;
    if ((next == '[' || next == '{') && ++depth > most)
      throw InvalidArgument{fmt::format("it is nested more than {} levels deep", most)};
  }
}

void parse_into(protobuf::Message& message, const std::string& json) {
  check_depth(json);
  const auto status = protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return;
  // A syntax error ends with a line that points at the place, which one line cannot show.
  std::string cause{status.message()};
  if (cause.ends_with('^')) cause = cause.substr(0, cause.rfind('\n'));
  std::ranges::replace(cause, '\n', ' ');
  throw InvalidArgument{cause.substr(std::min(cause.find_first_not_of(": "), cause.size()))};
}

template <class Message>
Message parse(const std::string& json) {
  Message message;
  parse_into(message, json);
  return message;
}

Json json_of(const protobuf::Message& message) {
  std::string text;
  const auto status = protobuf::util::MessageToJsonString(message, &text, print_options());
  if (!status.ok()) throw DecodeError{status.ToString()};
  return parse<Json>(text);
}

Json json_string(std::string_view text) {
  Json json;
  json.set_string_value(valid_utf8(text));
  return json;
}

/// A number that JSON cannot hold exactly becomes a string, as in Protobuf's JSON.
template <class Wrapper>
Json show_number(const std::string& bytes) {
  Wrapper wrapper;
  wrapper.set_value(Codec<decltype(wrapper.value())>::decode(bytes));
  const auto number = static_cast<double>(wrapper.value());
  if (!(std::abs(number) < inexact)) return json_of(wrapper);
  Json json;
  json.set_number_value(number);
  return json;
}

template <class Wrapper>
std::string read_number(const std::string& text) {
  const Json json = parse<Json>(text);
  if (!json.has_number_value() && !json.has_string_value()) throw InvalidArgument{"expected a number"};
  const auto number = parse<Wrapper>(text).value();
  return Codec<std::remove_const_t<decltype(number)>>::encode(number);
}

/// A list's elements pass through doubles, which would change a large integer without a word.
void check_exact(const Json& json) {
  if (const double size = std::abs(json.number_value()); size >= inexact && size <= 0x1p64) {
    throw InvalidArgument{"within a list, write a number from 2^53 to 2^64 as a string"};
  }
  for (const Json& element : json.list_value().values()) check_exact(element);
  for (const auto& [name, field] : json.struct_value().fields()) check_exact(field);
}

std::string describe(FlowPart::Kind kind, const std::string& name) {
  constexpr std::array kinds{"the input", "the output",         "the input of step",   "attribute", "channel",
                             "stream",    "the request of RPC", "the response of RPC", "event"};
  const std::string what = kinds.at(static_cast<std::size_t>(kind));
  return name.empty() ? what : fmt::format("{} {}", what, detail::in_quotes(name));
}

}  // namespace

/// Its methods take the part's type name, or what is left of that within a list.
class FlowValues::Type {
 public:
  Type(FlowPart part, std::string advice) : part_{std::move(part)}, advice_{std::move(advice)} {}

  const std::string& name() const { return part_.type; }

  Json show(std::string_view type, const std::string& bytes) {
    if (type == "string") return json_string(bytes);
    if (type == "int") return show_number<protobuf::Int64Value>(bytes);
    if (type == "uint") return show_number<protobuf::UInt64Value>(bytes);
    if (type == "double") return show_number<protobuf::DoubleValue>(bytes);
    Json json;
    if (type == "nothing") {
      json.set_null_value(protobuf::NULL_VALUE);
    } else if (type == "bool") {
      json.set_bool_value(Codec<bool>::decode(bytes));
    } else if (type.starts_with(list_prefix)) {
      protobuf::ListValue& list = *json.mutable_list_value();
      for (const std::string& element : Codec<std::vector<std::string>>::decode(bytes)) {
        *list.add_values() = show(type.substr(list_prefix.size()), element);
      }
    } else {
      const auto message = new_message(type);
      if (!message->ParseFromString(bytes)) throw DecodeError{"the bytes are not that message"};
      json = json_of(*message);
    }
    return json;
  }

  std::string read(std::string_view type, const std::string& text) {
    if (type == "int") return read_number<protobuf::Int64Value>(text);
    if (type == "uint") return read_number<protobuf::UInt64Value>(text);
    if (type == "double") return read_number<protobuf::DoubleValue>(text);
    if (type == "nothing") return expect(text, Json::kNullValue, "no value, or null").string_value();
    if (type == "string") return expect(text, Json::kStringValue, "a string in double quotes").string_value();
    if (type == "bool")
      return Codec<bool>::encode(expect(text, Json::kBoolValue, "true or false").bool_value());
    if (type.starts_with(list_prefix)) {
      const Json list = expect(text, Json::kListValue, "an array");
      check_exact(list);
      std::vector<std::string> elements;
      for (const Json& element : list.list_value().values()) {
        elements.push_back(read(type.substr(list_prefix.size()), to_text(element)));
      }
      return Codec<std::vector<std::string>>::encode(elements);
    }
    const auto message = new_message(type);
    parse_into(*message, text);
    return message->SerializeAsString();
  }

 private:
  static Json expect(const std::string& text, Json::KindCase kind, std::string_view what) {
    Json json;
    try {
      parse_into(json, text);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{fmt::format("expected {}: {}", what, error.what())};
    }
    if (json.kind_case() != kind) throw InvalidArgument{fmt::format("expected {}", what)};
    return json;
  }

  std::unique_ptr<protobuf::Message> new_message(std::string_view type) {
    const auto files = Codec<protobuf::FileDescriptorSet>::decode(std::exchange(part_.descriptors, {}));
    for (const protobuf::FileDescriptorProto& file : files.file()) files_.Add(file);
    const protobuf::Descriptor* descriptor =
        type.starts_with(message_prefix)
            ? pool_.FindMessageTypeByName(std::string{type.substr(message_prefix.size())})
            : nullptr;
    if (descriptor == nullptr) {
      throw InvalidArgument{"only its own program can encode that type; " + advice_};
    }
    return std::unique_ptr<protobuf::Message>{factory_.GetPrototype(descriptor)->New()};
  }

  /// Its descriptors move to `files_` when they are first needed.
  FlowPart part_;
  std::string advice_;
  protobuf::SimpleDescriptorDatabase files_;
  protobuf::DescriptorPool pool_{&files_};
  protobuf::DynamicMessageFactory factory_{&pool_};
};

FlowValues::FlowValues(std::string type, const std::vector<FlowPart>& parts, const std::string& raw_option)
    : type_{std::move(type)}, advice_{"give the encoded bytes with " + raw_option} {
  for (const FlowPart& part : parts) parts_[{part.kind, part.name}] = std::make_shared<Type>(part, advice_);
}

Json FlowValues::show(Kind kind, const std::string& name, const std::string& bytes) const {
  const auto encoded = [&] {
    protobuf::BytesValue wrapper;
    wrapper.set_value(bytes);
    Json json;
    (*json.mutable_struct_value()->mutable_fields())["base64"] = json_of(wrapper);
    return json;
  };
  if (!knows(kind, name)) return encoded();
  try {
    const protobuf::LogSilencer quiet;
    Type& type = *parts_.at({kind, name});
    return type.show(type.name(), bytes);
  } catch (const Error&) {
    return encoded();
  }
}

std::string FlowValues::read(Kind kind, const std::string& name,
                             const std::optional<std::string>& json) const {
  const std::string what = fmt::format("{} of flow {}", describe(kind, name), detail::in_quotes(type_));
  if (!knows(kind, name)) {
    throw InvalidArgument{
        fmt::format("the type of {} is not known, as no host has declared or used it; check the names, or {}",
                    what, advice_)};
  }
  Type& type = *parts_.at({kind, name});
  if (!json && type.name() != "nothing")
    throw InvalidArgument{fmt::format("{} needs a value ({})", what, type.name())};
  try {
    const protobuf::LogSilencer quiet;
    return type.read(type.name(), json.value_or("null"));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{
        fmt::format("cannot read the JSON for {} ({}): {}", what, type.name(), error.what())};
  }
}

std::string to_text(const Json& json) {
  std::string text = line(json);
  text.pop_back();
  return text;
}

std::string from_base64(const std::string& text) {
  try {
    return parse<protobuf::BytesValue>(to_text(json_string(text))).value();
  } catch (const InvalidArgument&) {
    throw InvalidArgument{fmt::format("{} is not base64", detail::in_quotes(text))};
  }
}

}  // namespace weir::json
