#pragma once

// What goes into a FlowMachine and what comes out.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <weir/detail/flow_definition.hpp>

#include "core/flow/flow_records.hpp"

namespace weir::flow {

/// Names one call of a handler, within one stay of a run in memory.
using CallId = std::uint64_t;

/// An entry of the shard's inbox or, without a position, a start from the shard's own process.
struct Delivery {
  messages::FlowCall call = {};
  std::uint64_t major = 0;
  std::uint64_t minor = 0;
  /// Handed back in the changes that have its effect.
  std::uint64_t receipt = 0;
};

/// What a handler wrote. Attributes and channels are named by encoded key.
struct Staged {
  struct Write {
    std::optional<std::string> value = {};
    bool indexed = false;
    /// The version that the value depends on, if it does on one.
    std::optional<std::uint64_t> based_on = {};
    /// Set if the value came from these alone, so that they can be applied to a newer one.
    std::vector<detail::Updater> updaters = {};
  };

  std::map<std::string, Write> attributes = {};
  std::vector<std::pair<std::string, std::string>> messages = {};
  std::set<std::pair<std::string, std::uint64_t>> removals = {};
  std::map<std::string, std::string> locals = {};
  std::vector<std::pair<std::string, std::string>> events = {};
  std::vector<Effect> outbox = {};
};

/// The handler returned. For an RPC, `steering` has the steps that it starts and cancels.
struct HandlerResult {
  detail::Reply reply;
  Staged staged = {};
  Decision steering = {};
};

/// It is large, and passes through several actors.
using Returned = std::shared_ptr<HandlerResult>;

struct Threw {
  Failure failure = {};
  /// The policy's wait before another attempt, if it allows one.
  std::optional<Duration> retry = {};
  /// When the gatekeeper let the attempt begin, if it had a say.
  std::optional<Time> admitted = {};
};

/// The handler needs a stored value that this code cannot decode.
struct Unreadable {
  std::string reason;
};

/// The handler has not been called, and is not to be until it holds these.
struct WantsLocks {
  std::vector<std::string> attributes;
};

/// The call was stopped, and its handler has returned or been abandoned.
struct Gone {};

/// After a timeout the handler may go on, so Gone follows that.
struct CallEnded {
  CallId call = 0;
  std::variant<Returned, Threw, Unreadable, WantsLocks, Gone> how;
  bool still_going = false;
};

struct Heartbeated {
  CallId call = 0;
  std::optional<std::string> value = {};
  /// Set once the value is durable.
  std::optional<Promise<void>> stored = {};
};

struct HeadAnswer {
  bool closed = false;
};

using FlowInput = std::variant<Delivery, CallEnded, Heartbeated, HeadAnswer>;

/// Must be answered with a CallEnded.
struct Invoke {
  CallId call = 0;
  const detail::Method* method = nullptr;
  /// Null for a step.
  const detail::RpcDefinition* rpc = nullptr;
  /// For an RPC, only its input is set.
  messages::Execution execution = {};
  InvocationInfo info = {};
  std::uint64_t begun_executions = 0;
  bool holds_locks = false;
  /// In place of the handler, only the updaters of this result are to be called again.
  Returned to_rebase = nullptr;
  /// The text of the TraceContext of the RPC's caller, or else of the run's.
  std::string trace = {};
};

/// With StopReason::none, only if the call still waits to be admitted.
struct StopCall {
  CallId call = 0;
  StopReason reason = StopReason::cancelled;
};

/// Closes the id's head unless something was published after `mail`. Must be answered with a HeadAnswer.
struct CloseHead {
  messages::FlowHead head;
  std::string mail;
};

/// The run's retention is over.
struct Expire {};

using FlowEffect = std::variant<std::unique_ptr<const Invoke>, StopCall, CloseHead, Expire, Promise<void>>;

/// The effects may be carried out only once the update is committed. A promise among them is to be set.
struct FlowChanges {
  FlowUpdate update = {};
  std::vector<std::uint64_t> receipts = {};
  std::vector<FlowEffect> effects = {};
};

}  // namespace weir::flow
