#pragma once

#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "testing/run_rig.hpp"
#include "testing/task_rig.hpp"

namespace weir::testing {

/// Gives a rig random commands, each of which could come in real life. The seed decides them all.
class Walk {
 public:
  explicit Walk(unsigned seed) : random_{seed} {}
  virtual ~Walk() = default;

  /// Begins, disturbs the work for a while, and then lets it finish. Throws Hang if it does not.
  Outcome to_the_end();

  void step(const std::string& command);
  /// Of a long walk, it leaves out the middle.
  std::string transcript() const;

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  /// Makes one thing happen, which may be a mishap.
  virtual void disturb() = 0;
  /// Has something that is running take its next step, if anything can.
  virtual bool report(bool may_fail) = 0;

 protected:
  virtual std::string play(const std::string& command) = 0;
  virtual std::optional<Outcome> outcome() const = 0;
  /// Infinite if no timer is set.
  virtual Duration until_next_timer() = 0;
  /// Takes back what would hold up even a sound controller.
  virtual void relent() {}

  void note(std::string line) { lines_.push_back(std::move(line)); }

 private:
  std::mt19937 random_;
  std::vector<std::string> lines_;
};

class RunWalk final : public Walk {
 public:
  RunWalk(RunRig& rig, unsigned seed, bool forbids_restarts)
      : Walk{seed}, rig_{rig}, forbids_restarts_{forbids_restarts} {
    rig_.prompt = false;
  }

  void disturb() override;
  bool report(bool may_fail) override;

  const TaskInfo& any_task();
  bool has_cancelled() const { return cancelled_; }
  bool holds_breaker_open(const TaskId& task) const { return forced_open_.contains(task); }

 private:
  std::string play(const std::string& command) override { return rig_.step(command); }
  std::optional<Outcome> outcome() const override { return rig_.outcome(); }
  Duration until_next_timer() override;
  void relent() override;

  void reset_breaker(const TaskId& task);
  void lose_node_of(const TaskInfo& task);
  bool can_finish(const TaskId& task, const RunRig::Attempt& attempt);

  RunRig& rig_;
  const bool forbids_restarts_;
  bool cancelled_ = false;
  std::set<TaskId> forced_open_;
};

class TaskWalk final : public Walk {
 public:
  TaskWalk(TaskRig& rig, unsigned seed) : Walk{seed}, rig_{rig} {}

  void disturb() override;
  bool report(bool may_fail) override;

  bool has_failed_a_worker() const { return failed_; }

 private:
  std::string play(const std::string& command) override { return rig_.step(command); }
  std::optional<Outcome> outcome() const override { return rig_.outcome(); }
  Duration until_next_timer() override;

  TaskRig& rig_;
  bool failed_ = false;
};

}  // namespace weir::testing
