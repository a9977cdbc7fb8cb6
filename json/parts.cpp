#include "json/parts.hpp"

#include <array>
#include <memory>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <weir/error.hpp>

namespace weir::json {
namespace {

namespace protobuf = google::protobuf;

std::string serialize_with_sorted_maps(const protobuf::Message& message) {
  std::string bytes;
  protobuf::io::StringOutputStream stream{&bytes};
  protobuf::io::CodedOutputStream coded{&stream};
  coded.SetSerializationDeterministic(true);
  message.SerializeToCodedStream(&coded);
  coded.Trim();
  return bytes;
}

}  // namespace

protobuf::util::JsonPrintOptions print_options() {
  protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  return options;
}

/// MessageToJsonString would order the keys of a map differently in each process.
std::string line(const protobuf::Message& message) {
  const std::string prefix = "type.googleapis.com";
  const std::unique_ptr<protobuf::util::TypeResolver> types{
      protobuf::util::NewTypeResolverForDescriptorPool(prefix, protobuf::DescriptorPool::generated_pool())};
  const protobuf::util::JsonPrintOptions options = print_options();
  std::string json;
  const auto status = protobuf::util::BinaryToJsonString(types.get(), prefix + "/" + message.GetTypeName(),
                                                         serialize_with_sorted_maps(message), &json, options);
  if (!status.ok()) throw Error{"cannot print JSON: " + status.ToString()};
  return json + '\n';
}

protobuf::Timestamp timestamp(Time time) {
  // Protobuf's range ends with the year 9999, and a restart may be due later.
  constexpr Time last{std::chrono::seconds{protobuf::util::TimeUtil::kTimestampMaxSeconds}};
  return protobuf::util::TimeUtil::MicrosecondsToTimestamp(std::min(time, last).time_since_epoch().count());
}

std::optional<Time> parse_time(const std::string& text) {
  protobuf::Timestamp time;
  if (!protobuf::util::TimeUtil::FromString(text, &time)) return std::nullopt;
  return Time{std::chrono::microseconds{protobuf::util::TimeUtil::TimestampToMicroseconds(time)}};
}

output::Failure of(const Failure& failure) {
  constexpr std::array kinds{"error",     "timeout",    "stop_timeout", "early_exit",
                             "cancelled", "controller", "conflict"};
  output::Failure out;
  out.set_message(valid_utf8(failure.message));
  out.set_kind(kinds.at(static_cast<std::size_t>(failure.kind)));
  out.set_task(valid_utf8(failure.task));
  out.set_attempts(failure.attempts);
  if (!failure.output.empty()) out.set_output(valid_utf8(failure.output));
  return out;
}

void fill(protobuf::Map<std::string, std::string>& out, const Params& texts) {
  for (const auto& [name, value] : texts) out[valid_utf8(name)] = valid_utf8(value);
}

}  // namespace weir::json
