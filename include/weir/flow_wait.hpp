#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <weir/time.hpp>
#include <weir/value_type.hpp>

namespace weir {

/// Names an attribute or a channel of a flow, or one instance of a map of them.
struct Key {
  std::string name = {};
  std::optional<std::string> instance = {};
  auto operator<=>(const Key&) const = default;
};

struct TimerCondition {
  Duration delay = {};
};

/// Met with `least` messages pending, and then takes up to `most`.
struct ChannelCondition {
  Key channel = {};
  const ValueType* type = nullptr;
  std::size_t least = 1;
  std::size_t most = 1;
};

struct SubFlowOptions {
  /// One is made if this is empty.
  std::string id = {};
  /// It is not cancelled with its parent.
  bool detached = false;
};

/// Starts a flow with the wait, and is met when that ends, in whatever way.
struct SubFlowCondition {
  std::string type = {};
  std::string input = {};
  SubFlowOptions options = {};
};

using Condition = std::variant<TimerCondition, ChannelCondition, SubFlowCondition>;

/// What a step waits for: any one of its groups, in each of which all conditions must hold. The first group
/// that is met takes its messages. A wait without conditions is met at once.
struct Wait {
  std::vector<std::vector<Condition>> groups;
};

Wait timer(Duration delay);

namespace detail {
Wait wait_on(ChannelCondition channel);
Wait wait_on(SubFlowCondition sub_flow);
}  // namespace detail

/// Met when any part is.
Wait any_of(const std::vector<Wait>& parts);
/// Met when every part is. Throws InvalidArgument for a part that is itself a choice.
Wait all_of(const std::vector<Wait>& parts);

template <std::same_as<Wait>... Parts>
Wait any_of(const Parts&... parts) {
  return any_of(std::vector<Wait>{parts...});
}
template <std::same_as<Wait>... Parts>
Wait all_of(const Parts&... parts) {
  return all_of(std::vector<Wait>{parts...});
}

}  // namespace weir
