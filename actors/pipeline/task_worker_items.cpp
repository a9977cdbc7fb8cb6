// The loop that TaskWorker runs for a per-item task.

#include <fmt/core.h>

#include "actors/pipeline/task_worker.hpp"

namespace weir {
namespace {

/// Retries alone admit every call and need to hear only of failures, so an item that succeeds takes no lock.
bool watches_calls(const TaskOptions& options) { return options.breaker.enabled || options.policy; }

}  // namespace

void TaskWorker::run_items(detail::ItemSteps& steps) {
  const bool ordered = attempt_.info().options.ordered;
  for (;;) {
    const TakeStatus status = take(steps.slot(), forever, {});
    if (status == TakeStatus::stopped) throw Stopped{};
    if (status == TakeStatus::end_of_stream) return;
    try {
      std::optional<Failure> failure = call_until_final(steps);
      if (ordered) await_turn();
      if (failure) {
        steps.emit_dead_letter(std::move(*failure));
      } else {
        steps.emit_result();
      }
      if (ordered) ports_.waiters_for(++ports_.turn).wake_all();
      if (direct_input_ != nullptr) steps.handle_ready_items();
      finish_items();
    } catch (const Stopped&) {
      give_back(steps, false);
      throw;
    } catch (const ItemFailed& failed) {
      for_each_claim([&](const Claim& claim) { claim.blame(failed.failure); });
      give_back(steps, true);
      throw;
    } catch (...) {
      for_each_claim([](const Claim& claim) { claim.blame(Failure::from(std::current_exception())); });
      give_back(steps, true);
      throw;
    }
  }
}

void TaskWorker::give_back(detail::ItemSteps& steps, bool failed) {
  if (!steps.item_intact() || control_.abandoned() || attempt_.info().options.hook.save) return;
  ports_.input->give_back(steps.slot(), {Claim::join(std::exchange(claims_, {})), turn_}, failed);
  finish_items();
}

/// Gives the failure of an item that is to be a dead letter, and throws for one that fails the task.
std::optional<Failure> TaskWorker::call_until_final(detail::ItemSteps& steps) {
  const bool has_dead_letters = !ports_.dead_letters.queues.empty();
  if (!attempt_.gate && !has_dead_letters && attempt_.info().options.timeout == forever) {
    steps.call(false);
    if (control_.may_have_quit_early()) throw Stopped{};
    return std::nullopt;
  }
  for (int attempt = 1;; attempt += attempt < unlimited ? 1 : 0) {
    CallResult result = call_once(steps, attempt);
    if (!result.failure && !result.cancelled && !watches_calls(attempt_.info().options)) return std::nullopt;
    const Verdict verdict = attempt_.gate ? attempt_.gate->after(result) : Verdict::done();
    if (result.cancelled) throw Stopped{};
    if (!result.failure) return std::nullopt;
    if (verdict.retry && steps.item_intact()) {
      control_.sleep_for(*verdict.retry);
    } else if (has_dead_letters && !control_.may_have_quit_early()) {
      return std::move(result.failure);
    } else {
      throw ItemFailed{std::move(*result.failure)};
    }
  }
}

CallResult TaskWorker::call_once(detail::ItemSteps& steps, int attempt) {
  const TaskOptions& options = attempt_.info().options;
  const bool needed_again =
      options.retry.attempts != 1 || options.policy || !ports_.dead_letters.queues.empty();
  const bool watched = watches_calls(options);
  CallResult result{.ticket = watched ? await_admission() : 0, .attempt = attempt};
  if (watched) result.started = now();
  attempt_number_.store(attempt, std::memory_order_relaxed);

  if (options.timeout != forever) control_.begin_call(options.timeout);
  try {
    steps.call(needed_again);
    result.cancelled = control_.may_have_quit_early();
  } catch (const Stopped&) {
    result.cancelled = true;
  } catch (...) {
    result.failure = Failure::from(std::current_exception());
  }
  if (options.timeout != forever && control_.end_call()) {
    result.failure =
        Failure{fmt::format("an item timed out after {}s", options.timeout.count()), FailureKind::timeout};
    result.cancelled = false;
  }

  if (watched) result.ended = now();
  if (result.failure) {
    result.failure->task = attempt_.info().name;
    result.failure->attempts = attempt;
  }
  return result;
}

std::uint64_t TaskWorker::await_admission() {
  CallGate& gate = *attempt_.gate;
  for (;;) {
    const std::uint64_t changes = gate.changes();
    const Admission admission = gate.before();
    held_by_policy_.store(admission.wait.has_value(), std::memory_order_relaxed);
    if (!admission.wait) return admission.ticket;
    control_.wait_until(*admission.wait, gate.waiters(),
                        [&] { return gate.changes() != changes || control_.stopped(); });
    if (control_.stopped()) throw Stopped{};
  }
}

void TaskWorker::await_turn() {
  const auto done = [this] { return ports_.turn == turn_ || control_.stopped(); };
  if (!done() && !put_yielder_.yield_until(done)) control_.wait_until(never, ports_.waiters_for(turn_), done);
  if (ports_.turn != turn_) throw Stopped{};
}

}  // namespace weir
