#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/pipeline/records.hpp"
#include "persistence/commit.hpp"

namespace weir {

/// Where one run lies in the store. This is part of the stored format.
class RunLayout {
 public:
  static constexpr std::size_t scope_count = 16;
  static store::Scope scope_at(std::size_t index);

  /// In each scope: runs by time of creation, all of them or those in one state.
  static std::string listing(std::optional<State> state);
  /// In each scope: a pipeline's unfinished runs, by the time from which they may have no owner.
  static std::string unowned(const std::string& pipeline) { return "unowned:" + pipeline; }
  /// In each scope: a log that wakes a pipeline's hosts.
  static std::string offers(const std::string& pipeline) { return "offers:" + pipeline; }

  static std::string nested_id(const std::string& parent, const TaskId& task) { return parent + '/' + task; }

  /// Throws InvalidArgument for an id that is empty or too long.
  explicit RunLayout(std::string id);

  const std::string& id() const { return id_; }
  const store::Scope& scope() const { return scope_; }
  std::string lease() const { return "run:" + id_; }
  std::string inbox() const { return "inbox:" + id_; }
  std::string history() const { return "history:" + id_; }

  std::string header() const { return "run:" + id_; }
  std::string setup() const { return "setup:" + id_; }
  std::string timers() const { return "timers:" + id_; }
  std::string controller() const { return "controller:" + id_; }
  std::string figures() const { return "figures:" + id_; }
  /// Exists while the run has not ended, to guard what is put in its inbox.
  std::string open_mark() const { return "open:" + id_; }
  std::string task(const TaskId& task) const;
  std::string checkpoint(const TaskId& task) const;

  /// The writes that store an update of a run that was in state `before`, or did not exist.
  std::vector<store::Write> writes(const RunUpdate& update, std::optional<State> before) const;
  /// Keeps hosts away from the run for the length of a lease.
  store::Write mark_owned(const std::string& pipeline, Duration lease) const;
  /// Invites hosts to take the run now.
  std::vector<store::Write> offer(const std::string& pipeline) const;

 private:
  void move_between_states(const messages::RunHeader& header, std::optional<State> before,
                           std::vector<store::Write>& writes) const;

  std::string id_;
  store::Scope scope_;
};

}  // namespace weir
