#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/flow_wait.hpp>
#include <weir/value_type.hpp>

namespace weir {

/// The name of a step that takes an `In`.
template <class In = Nothing>
struct StepName {
  std::string name;
};

/// What an execute handler answers. Make one with the functions below.
struct Decision {
  enum class Kind { go_on, complete, complete_now, complete_if_empty, fail };
  struct Next {
    std::string step;
    std::string input;
  };

  Kind kind = Kind::go_on;
  std::vector<Next> next = {};
  Value output = {};
  /// Of `fail`.
  std::string message = {};
  /// Of `complete_if_empty`.
  std::vector<Key> channels = {};
  std::vector<std::string> cancelled_steps = {};

  /// Starts one more execution, beside the others.
  template <class In>
  Decision& and_go_to(const StepName<In>& step, const std::type_identity_t<In>& input = {}) {
    next.push_back({step.name, Codec<In>::encode(input)});
    return *this;
  }

  /// Also cancels the run's other executions of a step.
  template <class In>
  Decision& cancelling(const StepName<In>& step) {
    cancelled_steps.push_back(step.name);
    return *this;
  }
};

template <class In>
Decision go_to(const StepName<In>& step, const std::type_identity_t<In>& input) {
  return std::move(Decision{}.and_go_to(step, input));
}
Decision go_to(const StepName<Nothing>& step);

template <class In, class... Given>
  requires(!(sizeof...(Given) == 0 ? std::is_same_v<In, Nothing> : (std::is_convertible_v<Given, In> && ...)))
Decision go_to(const StepName<In>& /*step*/, Given&&... /*refused*/) {
  static_assert(false, "go_to must be given the type of input that its step takes");
  return {};
}

/// Ends this execution and starts none.
Decision dead_end();

// An output of another type than the flow's fails the run.

/// Completes the run once its other executions have ended. Outputs are kept in order.
template <class Out = Nothing>
Decision complete(const Out& output = {}) {
  return {.kind = Decision::Kind::complete, .output = Value::of(output)};
}

/// Completes the run, and cancels its other executions.
template <class Out = Nothing>
Decision complete_now(const Out& output = {}) {
  return {.kind = Decision::Kind::complete_now, .output = Value::of(output)};
}

/// Completes the run if the channels are empty, and otherwise follows the `go_to`. A message that any process
/// was told is published is never missed.
template <class Out>
Decision complete_if_empty(const Out& output, std::vector<Key> channels, Decision otherwise) {
  otherwise.kind = Decision::Kind::complete_if_empty;
  otherwise.output = Value::of(output);
  otherwise.channels = std::move(channels);
  return otherwise;
}

/// Fails the run, with no retry.
Decision fail(std::string message);

}  // namespace weir
