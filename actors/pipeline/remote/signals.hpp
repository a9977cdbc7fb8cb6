#pragma once

// A run's effects and reports as signals, and back.

#include <cstddef>
#include <optional>
#include <string>

#include "controllers/pipeline/run_protocol.hpp"
#include "messages/remote.pb.h"

namespace weir::remote {

using messages::Signal;

messages::Thrown thrown_of(const Failure& failure);
Failure failure_of(const messages::Thrown& thrown);

Signal signal_about(std::size_t subject);
Signal checkpoint_signal(std::size_t source, messages::Checkpoint checkpoint);
Signal policy_signal(std::size_t task, std::string saved);
Signal figures_signal(std::size_t task, const TaskMetrics& metrics);
/// Not for a Notice. An OpenRegion goes without its checkpoints.
Signal order_signal(const RunEffect& effect);
/// For what a task's actor reports.
Signal report_signal(const RunInput& input, const Graph& graph);

// These give nothing for a signal of another kind. The first throws DecodeError for an unknown subject.
std::optional<RunEffect> order_in(const Signal& signal, const Graph& graph);
std::optional<RunInput> report_in(const Signal& signal, const Graph& graph);

}  // namespace weir::remote
