#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/queue_handle.hpp>

#include "cli/common.hpp"

namespace weir::cli {

struct QueueArguments {
  std::string name;
  std::vector<std::string> ids;
  std::optional<MessageState> state;
  std::optional<Rate> rate;
  std::optional<Duration> pause_for;
  bool all = false;
  bool raw = false;
  /// What `set` is to change.
  std::vector<std::function<void(QueueSettings&)>> changes;

  // For `put`.
  EnqueueOptions put;
  bool unique = false;
  bool grouped = false;

  // For `work`.
  std::string command;
  ConsumerOptions work;
  bool drain = false;
};

/// Each gives the exit code, and throws if it is refused.
namespace queue_verbs {

using QueueVerb = int(const Common& common, const QueueArguments& arguments);

QueueVerb put;
QueueVerb work;

QueueVerb stats;
QueueVerb list;
QueueVerb peek;
QueueVerb set;
QueueVerb pause;
QueueVerb resume;
QueueVerb redrive;
QueueVerb remove;
QueueVerb purge;

}  // namespace queue_verbs
}  // namespace weir::cli
