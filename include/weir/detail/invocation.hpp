#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <weir/codec.hpp>
#include <weir/flow_decision.hpp>
#include <weir/flow_status.hpp>
#include <weir/value_type.hpp>

namespace weir {

/// What an invocation knows of itself.
struct InvocationInfo {
  std::string flow_id = {};
  std::string run_id = {};
  Time flow_started = {};
  /// Empty in an RPC.
  std::string execution_id = {};
  /// The execution that scheduled this one, if any.
  std::string scheduled_by = {};
  int attempt = 1;
  Time first_attempt = {};
  std::string idempotency_key = {};
  bool wait_for_failed = false;
  std::optional<Failure> recovery_error = {};
  /// In the abort step and those after it: the end that the run is coming to.
  std::optional<FlowOutcome> aborting = {};
};

/// An execution whose execute handler was called at least once.
struct BegunExecution {
  std::string id = {};
  std::string step = {};
  std::string idempotency_key = {};
  std::string encoded_input = {};

  template <class In>
  In input(const StepName<In>& /*step*/) const {
    return Codec<In>::decode(encoded_input);
  }
};

namespace detail {

/// A stored value that this code cannot decode. It blocks the run, where another error would fail it.
struct UnreadableValue : DecodeError {
  using DecodeError::DecodeError;
};

template <class T>
T decode_stored(std::string_view bytes, std::string_view what, std::string_view name) {
  try {
    return Codec<T>::decode(bytes);
  } catch (const DecodeError& error) {
    throw UnreadableValue{std::string{what} + " \"" + std::string{name} +
                          "\" cannot be decoded: " + error.what()};
  }
}

using Updater = std::function<std::string(const std::optional<std::string>&)>;

/// The engine's half of a Context, on encoded values.
class Invocation {
 public:
  virtual ~Invocation() = default;

  virtual const InvocationInfo& info() const = 0;

  virtual std::optional<std::string> get(const Key& attribute) = 0;
  /// Erases without a value.
  virtual void set(const Key& attribute, std::optional<Value> value, bool indexed) = 0;
  virtual void update(const Key& attribute, Updater updater, const ValueType& type, bool indexed) = 0;
  virtual std::vector<std::string> instances(const std::string& map) = 0;

  virtual void publish(const Key& channel, Value message) = 0;
  virtual std::size_t size(const Key& channel) = 0;
  virtual std::vector<Pending<std::string>> pending(const Key& channel, std::size_t limit) = 0;
  virtual void remove_message(const Key& channel, std::uint64_t id) = 0;

  virtual bool timer_fired(std::optional<std::size_t> index) const = 0;
  virtual std::vector<std::string> received(const Key& channel) = 0;
  virtual std::optional<FlowOutcome> sub_flow_outcome(std::size_t index) const = 0;

  virtual std::optional<std::string> local(const std::string& key) const = 0;
  virtual void set_local(const std::string& key, std::string value) = 0;
  virtual void record(const std::string& event, Value payload) = 0;

  virtual void heartbeat(std::optional<std::string> value, bool wait) = 0;
  virtual std::optional<std::string> heartbeat_value() const = 0;
  virtual void write(const std::string& stream, Value value) = 0;

  virtual std::stop_token stop_token() const = 0;
  virtual StopReason stop_reason() const = 0;
  virtual void sleep_for(Duration duration) const = 0;

  virtual void start_flow(const std::string& type, const std::string& id, std::string input) = 0;
  virtual void publish_to(const std::string& type, const std::string& id, const Key& channel,
                          std::string message) = 0;
  /// Stages an effect on work of another kind, as an encoded entry of the outbox.
  virtual void post(std::string outgoing) = 0;
  /// Adds an RPC's starts and cancels of steps.
  virtual void steer(const Decision& decision) = 0;
  virtual std::vector<BegunExecution> begun_executions() = 0;
};

}  // namespace detail
}  // namespace weir
