#pragma once

// What goes into a RunMachine and what comes out. Tasks and regions are indexes into the plan's graph.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include <weir/pipeline_controller.hpp>

#include "core/pipeline/records.hpp"

namespace weir {

/// What a process that takes up a run is asked to do.
struct RunRequest {
  std::string id;
  /// These override the run's stored params, which override the pipeline's defaults.
  Params params = {};
  /// For a nested run: its parent, and a value that invalidates all its completed regions when it changes.
  std::string parent = {};
  std::string salt = {};
  /// A host took it up, so its regions may go to other hosts that have less to do.
  bool hosted = false;
  /// The process that takes it up.
  std::string node = {};
  /// The text of the caller's TraceContext. Without one, the run keeps the trace that it has.
  std::string trace = {};
};

struct AttemptStarted {
  std::size_t task = 0;
};

struct AttemptEnded {
  std::size_t task = 0;
  State state = State::completed;
  std::optional<Failure> failure = {};
  bool restartable_alone = false;
  /// Why the region cannot start over, if it cannot.
  std::string restart_forbidden = {};
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
};

/// An operator's request, with its position in the inbox.
struct InboxRequest {
  messages::Request request = {};
  std::uint64_t major = 0;
  std::uint64_t minor = 0;
};

/// The node that runs a region, or else why it has none.
struct Whereabouts {
  std::string node = {};
  std::string waiting = {};

  bool operator==(const Whereabouts&) const = default;
};

struct RegionPlaced {
  std::size_t region = 0;
  Whereabouts where = {};
};

/// The regions went with their node. An AttemptEnded follows for each attempt in them.
struct NodeGone {
  std::string node = {};
  std::vector<std::size_t> regions = {};
  /// It did not say that it was leaving.
  bool crashed = false;
};

/// A Notice is passed on to the listeners, in its turn.
using RunInput = std::variant<AttemptStarted, AttemptEnded, InboxRequest, RegionPlaced, NodeGone, Notice>;

/// A controller's answer to one event.
struct RunDecision {
  PipelineActions actions = {};
  std::string saved = {};
  /// Set if the controller threw.
  std::optional<Failure> error = {};
};

/// Makes empty queues for a region, in place of any that it has.
struct OpenRegion {
  std::size_t region = 0;
  /// By resumable source.
  std::unordered_map<std::size_t, messages::Checkpoint> checkpoints = {};
  /// Changes when the params or anything upstream does.
  std::string inputs_fingerprint = {};
};

struct CloseRegion {
  std::size_t region = 0;
};

/// Must be answered with AttemptStarted and then AttemptEnded.
struct StartAttempt {
  std::size_t task = 0;
  int attempt = 1;
  int workers = 1;
  bool paused = false;
  /// How the run would end now.
  State outcome = State::completed;
};

struct StopAttempt {
  std::size_t task = 0;
  StopReason reason = StopReason::cancelled;
  /// Leaves the task's controller no say.
  bool forced = false;
};

struct AdjustAttempt {
  std::size_t task = 0;
  int workers = 1;
  bool paused = false;
};

using RunEffect = std::variant<OpenRegion, CloseRegion, StartAttempt, StopAttempt, AdjustAttempt, Notice>;

/// The effects may be carried out, in order, only once the update and all earlier ones are committed.
struct RunChanges {
  RunUpdate update = {};
  std::vector<RunEffect> effects = {};
};

}  // namespace weir
