#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/error.hpp>
#include <weir/failure.hpp>
#include <weir/flow_wait.hpp>
#include <weir/time.hpp>

namespace weir {

/// A run is open in the first four states, and closed in the rest.
enum class FlowState {
  running,
  paused,
  /// It has no execution and has not been told to complete, so only an RPC can move it on.
  idle,
  /// Its host lacks a step, or cannot decode a stored value. It goes on under one that can.
  blocked,
  completed,
  failed,
  cancelled,
  terminated,
  timed_out,
};

std::string_view to_string(FlowState state);

constexpr bool is_closed(FlowState state) { return state >= FlowState::completed; }

/// How a run ended.
struct FlowOutcome {
  FlowState state = FlowState::completed;
  /// Encoded, in the order that they were given.
  std::vector<std::string> outputs = {};
  /// Its `task` is the step execution's id.
  std::optional<Failure> failure = {};

  bool completed() const { return state == FlowState::completed; }
  /// The last output. Throws RunFailed unless the run completed.
  const std::string& result() const;
};

/// A result was asked of a run that did not complete.
struct RunFailed : Error {
  explicit RunFailed(FlowOutcome ended);
  FlowOutcome outcome;
};

/// An RPC's handler failed, or the call could not be made. It changed nothing.
struct RpcFailed : Error {
  using Error::Error;
};

struct FlowSummary {
  std::string type = {};
  std::string id = {};
  std::string run_id = {};
  FlowState state = FlowState::running;
  Time started = {};
  std::optional<Time> ended = {};
  /// Why it is paused or blocked, or what it failed of.
  std::string reason = {};
};

struct ExecutionStatus {
  /// The step's name and a count, as in "ship-1".
  std::string id = {};
  std::string step = {};
  /// "wait-for", "waiting" or "execute".
  std::string stage = {};
  int attempt = 0;
  std::string input = {};
  /// When a retry or a delayed start is due.
  std::optional<Time> not_before = {};
  /// What it waits for, in words.
  std::string waiting_for = {};
  std::optional<Failure> last_failure = {};
};

struct AttributeStatus {
  Key key = {};
  std::string value = {};
};

struct ChannelStatus {
  Key key = {};
  std::uint64_t size = 0;
};

struct FlowStatus : FlowSummary {
  /// Those that are open or, in a failed run, that a retry would take up.
  std::vector<ExecutionStatus> executions = {};
  /// The first 1,000 of each.
  std::vector<AttributeStatus> attributes = {};
  std::vector<ChannelStatus> channels = {};
  std::vector<std::string> outputs = {};
};

/// A message that no wait has taken. Ids rise within a channel; one that is only staged has id 0.
template <class T>
struct Pending {
  std::uint64_t id = 0;
  T value = {};
};

/// Where a stream's reader stands. The default is before the oldest entry that is kept.
struct StreamPosition {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;
};

template <class T>
struct StreamPage {
  /// Empty only when the run has closed and there is no more.
  std::vector<T> values = {};
  StreamPosition next = {};
};

struct FlowQuery {
  std::string type = {};
  std::optional<FlowState> state = {};
  /// Bounds on the time of the start, both included.
  std::optional<Time> from = {};
  std::optional<Time> to = {};
  /// The name of an indexed attribute, and its encoded value.
  std::optional<std::pair<std::string, std::string>> attribute = {};
  std::size_t limit = 50;
  /// A page's `next`.
  std::string page = {};
};

struct FlowPage {
  /// Newest first.
  std::vector<FlowSummary> runs = {};
  /// Empty on the last page.
  std::string next = {};
};

/// What hosts have told the store about a part of a flow type, for tools that lack its C++ types.
struct FlowPart {
  enum class Kind { input, output, step, attribute, channel, stream, rpc_request, rpc_response, event };
  Kind kind = Kind::input;
  /// Empty for the input and the output.
  std::string name = {};
  /// A ValueType's name.
  std::string type = {};
  /// A serialised `google.protobuf.FileDescriptorSet`, if the type has a message in it.
  std::string descriptors = {};
};

}  // namespace weir
