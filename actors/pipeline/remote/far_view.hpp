#pragma once

// A PipelineView in a ControllerQuestion, and out of one.

#include <weir/pipeline_controller.hpp>

#include "messages/controller.pb.h"

namespace weir::remote {

using messages::ControllerQuestion;
using ThrownList = google::protobuf::RepeatedPtrField<messages::Thrown>;

void store_failures(const std::vector<Failure>& failures, ThrownList& stored);
std::vector<Failure> failures_in(const ThrownList& stored);

void describe_view(const PipelineView& view, ControllerQuestion& question);

/// The question must outlive it. Throws DecodeError if that names a task or region which it does not have.
class FarView final : public PipelineView {
 public:
  explicit FarView(const ControllerQuestion& question);

  Time now() const override;
  const std::string& run_id() const override { return question_.run(); }
  const Params& params() const override { return params_; }
  const Graph& graph() const override { return graph_; }
  State state(const TaskId& task) const override;
  int attempt(const TaskId& task) const override { return named(task).attempt(); }
  bool live(const TaskId& task) const override { return named(task).live(); }
  std::optional<Time> restart_due(const TaskId& task) const override;
  int desired_workers(const TaskId& task) const override { return named(task).desired_workers(); }
  TaskMetrics metrics(const TaskId& task) const override;
  std::size_t live_count(Phase phase) const override { return in(phase).live_count(); }
  bool all_completed() const override { return question_.all_completed(); }
  std::vector<TaskId> cancellable(Phase phase) const override;
  std::vector<TaskId> startable(Phase phase, int parallel) const override;
  const std::vector<Failure>& failures() const override { return failures_; }
  int cancel_requests() const override { return question_.cancel_requests(); }
  bool winding_down(Phase phase) const override { return in(phase).winding_down(); }

 private:
  const ControllerQuestion::Task& named(const TaskId& task) const {
    return question_.tasks(static_cast<int>(graph_.index(task)));
  }
  const ControllerQuestion::Phase& in(Phase phase) const {
    return phase == Phase::main ? question_.main() : question_.finally();
  }

  const ControllerQuestion& question_;
  const Params params_;
  const Graph graph_;
  const std::vector<Failure> failures_;
};

}  // namespace weir::remote
