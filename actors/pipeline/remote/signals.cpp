#include "actors/pipeline/remote/signals.hpp"

#include "controllers/policy/ancestry.hpp"
#include "core/overloaded.hpp"

namespace weir::remote {
namespace {

std::optional<Failure> failure_in(const auto& message) {
  return message.has_failure() ? std::optional{failure_of(message.failure())} : std::nullopt;
}

}  // namespace

messages::Thrown thrown_of(const Failure& failure) {
  messages::Thrown thrown;
  *thrown.mutable_failure() = to_stored(failure);
  thrown.set_has_retry_after(failure.retry_after.has_value());
  thrown.set_retry_after_seconds(failure.retry_after.value_or(Duration{}).count());
  // The error of one that has come from another node is only a stand-in.
  thrown.mutable_types()->Assign(failure.types.begin(), failure.types.end());
  if (!failure.types.empty()) return thrown;
  for (const auto& types : ancestry_of(failure.error)) {
    for (const std::type_info* const type : types) thrown.add_types(type->name());
  }
  return thrown;
}

Failure failure_of(const messages::Thrown& thrown) {
  Failure failure = from_stored(thrown.failure());
  failure.types.assign(thrown.types().begin(), thrown.types().end());
  if (!failure.types.empty()) failure.error = std::make_exception_ptr(Error{failure.message});
  if (thrown.has_retry_after()) failure.retry_after = Duration{thrown.retry_after_seconds()};
  return failure;
}

Signal signal_about(std::size_t subject) {
  Signal signal;
  signal.set_subject(subject);
  return signal;
}

Signal checkpoint_signal(std::size_t source, messages::Checkpoint checkpoint) {
  Signal signal = signal_about(source);
  *signal.mutable_checkpoint() = std::move(checkpoint);
  return signal;
}

Signal policy_signal(std::size_t task, std::string saved) {
  Signal signal = signal_about(task);
  signal.set_policy(std::move(saved));
  return signal;
}

Signal figures_signal(std::size_t task, const TaskMetrics& metrics) {
  Signal signal = signal_about(task);
  *signal.mutable_figures() = to_stored(metrics);
  return signal;
}

Signal order_signal(const RunEffect& effect) {
  Signal signal;
  std::visit(Overloaded{[&](const OpenRegion& open) {
                          signal.set_subject(open.region);
                          signal.set_open(open.inputs_fingerprint);
                        },
                        [&](const CloseRegion& close) {
                          signal.set_subject(close.region);
                          signal.set_close(true);
                        },
                        [&](const StartAttempt& start) {
                          signal.set_subject(start.task);
                          signal.mutable_start()->set_attempt(start.attempt);
                          signal.mutable_start()->set_workers(start.workers);
                          signal.mutable_start()->set_paused(start.paused);
                          signal.mutable_start()->set_outcome(to_stored(start.outcome));
                        },
                        [&](const StopAttempt& stop) {
                          signal.set_subject(stop.task);
                          signal.mutable_stop()->set_reason(static_cast<int>(stop.reason));
                          signal.mutable_stop()->set_forced(stop.forced);
                        },
                        [&](const AdjustAttempt& adjust) {
                          signal.set_subject(adjust.task);
                          signal.mutable_adjust()->set_workers(adjust.workers);
                          signal.mutable_adjust()->set_paused(adjust.paused);
                        },
                        [](const Notice&) {}},
             effect);
  return signal;
}

std::optional<RunEffect> order_in(const Signal& signal, const Graph& graph) {
  const std::size_t subject = signal.subject();
  const bool of_region = signal.kind_case() == Signal::kOpen || signal.kind_case() == Signal::kClose;
  if (subject >= (of_region ? graph.regions.size() : graph.tasks.size()))
    throw DecodeError{"an order names a task or region that the pipeline lacks"};
  const Signal::Start& start = signal.start();
  switch (signal.kind_case()) {
    case Signal::kOpen:
      return OpenRegion{.region = subject, .inputs_fingerprint = signal.open()};
    case Signal::kClose:
      return CloseRegion{subject};
    case Signal::kStart:
      return StartAttempt{subject, start.attempt(), start.workers(), start.paused(),
                          from_stored(start.outcome())};
    case Signal::kStop:
      return StopAttempt{subject, static_cast<StopReason>(signal.stop().reason()), signal.stop().forced()};
    case Signal::kAdjust:
      return AdjustAttempt{subject, signal.adjust().workers(), signal.adjust().paused()};
    default:
      return std::nullopt;
  }
}

Signal report_signal(const RunInput& input, const Graph& graph) {
  Signal signal;
  std::visit(Overloaded{[&](const AttemptStarted& started) {
                          signal.set_subject(started.task);
                          signal.set_started(true);
                        },
                        [&](const AttemptEnded& ended) {
                          signal.set_subject(ended.task);
                          Signal::End& end = *signal.mutable_ended();
                          end.set_state(to_stored(ended.state));
                          if (ended.failure) *end.mutable_failure() = thrown_of(*ended.failure);
                          end.set_restartable_alone(ended.restartable_alone);
                          end.set_restart_forbidden(ended.restart_forbidden);
                          end.set_consumed(ended.consumed);
                          end.set_produced(ended.produced);
                        },
                        [&](const Notice& given) {
                          signal.set_subject(graph.index(given.task));
                          Signal::WorkerNotice& notice = *signal.mutable_notice();
                          notice.set_kind(static_cast<int>(given.kind));
                          notice.set_attempt(given.attempt);
                          notice.set_worker(given.worker);
                          notice.set_state(to_stored(given.state));
                          if (given.failure) *notice.mutable_failure() = thrown_of(*given.failure);
                        },
                        [](const auto&) {}},
             input);
  return signal;
}

std::optional<RunInput> report_in(const Signal& signal, const Graph& graph) {
  const std::size_t task = signal.subject();
  const Signal::End& end = signal.ended();
  const Signal::WorkerNotice& notice = signal.notice();
  switch (signal.kind_case()) {
    case Signal::kStarted:
      return AttemptStarted{task};
    case Signal::kEnded:
      return AttemptEnded{task,
                          from_stored(end.state()),
                          failure_in(end),
                          end.restartable_alone(),
                          end.restart_forbidden(),
                          end.consumed(),
                          end.produced()};
    case Signal::kNotice:
      return Notice{static_cast<NoticeKind>(notice.kind()),
                    graph.tasks[task].name,
                    notice.attempt(),
                    notice.worker(),
                    from_stored(notice.state()),
                    failure_in(notice)};
    default:
      return std::nullopt;
  }
}

}  // namespace weir::remote
