#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <google/protobuf/struct.pb.h>

#include <weir/flow_status.hpp>

namespace weir::json {

using Json = google::protobuf::Value;

/// Turns the encoded values of one flow type into JSON and back, by what its hosts have told the store.
class FlowValues {
 public:
  using Kind = FlowPart::Kind;

  /// `raw_option` is how the user gives encoded bytes instead, for the advice in errors.
  FlowValues(std::string type, const std::vector<FlowPart>& parts, const std::string& raw_option);

  bool knows(Kind kind, const std::string& name) const { return parts_.contains({kind, name}); }

  /// Bytes of an unknown or custom type, or that do not decode, are shown as {"base64": "..."}.
  Json show(Kind kind, const std::string& name, const std::string& bytes) const;

  /// Encodes JSON text, which may be absent if the part takes nothing. Throws InvalidArgument.
  std::string read(Kind kind, const std::string& name, const std::optional<std::string>& json) const;

 private:
  class Type;

  std::string type_;
  std::string advice_;
  std::map<std::pair<Kind, std::string>, std::shared_ptr<Type>> parts_;
};

/// On one line, without a newline.
std::string to_text(const Json& json);

/// Throws InvalidArgument.
std::string from_base64(const std::string& text);

}  // namespace weir::json
