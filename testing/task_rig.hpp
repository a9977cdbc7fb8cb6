#pragma once

#include <memory>
#include <string>

#include "controllers/pipeline/task_machine.hpp"
#include "testing/wording.hpp"

namespace weir::testing {

/// Drives a TaskMachine, as RunRig does a RunMachine. It has TaskControllerTrial's commands, and also
///
///     abandon W, dropped W    the worker is given up; it stops with items that it had not finished
///     shut-down, no-readers   the attempt is stopped without its controller
class TaskRig {
 public:
  TaskRig(std::unique_ptr<TaskController> controller, int workers, std::size_t most_workers);

  std::string step(const std::string& text);

  const TaskMachine& machine() const { return machine_; }
  std::optional<Outcome> outcome() const { return machine_.outcome(); }
  Time now() const { return now_; }
  Time next_due() const { return machine_.next_due(); }

 private:
  void report_end(const Command& command);
  void deliver(const TaskEvent& event);
  void settle();
  std::string results();

  const std::unique_ptr<TaskController> controller_;
  TaskMachine machine_;
  Time now_ = {};
  bool ended_ = false;
};

}  // namespace weir::testing
