#include "persistence/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "core/wait.hpp"

namespace weir::store {
namespace {

/// Bounds how often the queue is searched for calls that are overdue.
constexpr std::chrono::milliseconds deadline_precision{10};

std::exception_ptr shut_down() { return std::make_exception_ptr(ShutDown{"the store was closed"}); }

bool has_deadline(const Request& request) {
  const auto* commit = std::get_if<Commit>(&request);
  return commit == nullptr || !commit->owner;
}

bool was_applied(const Answer& answer) {
  const auto* result = std::get_if<CommitResult>(&answer);
  return result != nullptr && result->status == CommitStatus::applied;
}

}  // namespace

void Dispatcher::submit(Request request, Settle settle) {
  auto pending = std::make_shared<Pending>(Call{.request = std::move(request)}, std::move(settle));
  try {
    pending->size = admit(pending->call.request);
  } catch (const LimitExceeded&) {
    pending->settle(std::current_exception());
    return;
  }
  std::unique_lock lock{mutex_};
  if (closed_) {
    lock.unlock();
    pending->settle(shut_down());
    return;
  }
  pending->call.id = ++last_id_;
  if (has_deadline(pending->call.request)) pending->deadline = steady_deadline(deadline_);
  waiting_.push_back(std::move(pending));
  lock.unlock();
  submitted_.notify_one();
}

void Dispatcher::close() {
  {
    const std::lock_guard lock{mutex_};
    closed_ = true;
  }
  stop_.raise();
  submitted_.notify_one();
  fail_all(shut_down());
}

void Dispatcher::fail_all(const std::exception_ptr& error) {
  std::unique_lock lock{mutex_};
  const Calls in_flight = std::exchange(in_flight_, {});
  const Calls waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const auto& pending : in_flight) pending->settle(error);
  for (const auto& pending : waiting) pending->settle(error);
}

void Dispatcher::send_batches(Backend& backend, Watcher& watcher) {
  while (wait_for_calls()) {
    try {
      backend.connect(stop_);
      ever_connected_ = true;
      send(backend, watcher);
      note_success();
      continue;
    } catch (const Outage& outage) {
      note_trouble(LogLevel::warning, outage.what());
    } catch (const std::exception& refusal) {
      // Once the store has been used, work waits for an operator to put it right.
      if (ever_connected_) {
        note_trouble(LogLevel::error, refusal.what());
      } else {
        fail_all(std::current_exception());
      }
    }
    settle_answered();
    stop_.wait(backoff(failures_));
  }
}

bool Dispatcher::wait_for_calls() {
  std::unique_lock lock{mutex_};
  if (closed_ || waiting_.empty()) {
    lock.unlock();
    settle_answered();
    lock.lock();
  }
  submitted_.wait(lock, [this] { return closed_ || !waiting_.empty() || !in_flight_.empty(); });
  return !closed_;
}

Dispatcher::Calls Dispatcher::next_batch(Batch& batch) {
  const std::lock_guard lock{mutex_};
  batch.resent = !in_flight_.empty();
  if (!batch.resent) {
    ++batch_number_;
    std::size_t size = 0;
    while (!waiting_.empty() && in_flight_.size() < limits::batch_calls) {
      size += waiting_.front()->size;
      if (size > limits::batch_size && !in_flight_.empty()) break;
      in_flight_.push_back(std::move(waiting_.front()));
      waiting_.pop_front();
    }
  }
  batch.number = batch_number_;
  for (const auto& pending : in_flight_) batch.calls.push_back(&pending->call);
  return in_flight_;
}

void Dispatcher::send(Backend& backend, Watcher& watcher) {
  Batch batch{.meanwhile = [this] { settle_answered(); }};
  const Calls calls = next_batch(batch);
  if (calls.empty()) return;
  std::exception_ptr outage;
  try {
    backend.execute(batch);
  } catch (const Outage&) {
    outage = std::current_exception();
  } catch (const std::exception&) {
    for (Call* call : batch.calls) {
      if (!call->answer) call->answer = std::current_exception();
    }
  }
  {
    const std::lock_guard lock{mutex_};
    std::erase_if(in_flight_, [](const auto& pending) { return pending->call.answer.has_value(); });
  }
  for (const auto& pending : calls) {
    auto& [id, request, answer] = pending->call;
    if (!answer) continue;
    if (was_applied(*answer) && !backend.feed_is_prompt()) watcher.announce(std::get<Commit>(request));
    answered_.push_back(pending);
  }
  if (outage) std::rethrow_exception(outage);
}

void Dispatcher::settle_answered() {
  for (const auto& pending : std::exchange(answered_, {})) pending->settle(std::move(*pending->call.answer));
}

void Dispatcher::note_trouble(LogLevel level, const std::string& trouble) {
  {
    const std::lock_guard lock{mutex_};
    if (closed_) return;
    trouble_ = trouble;
  }
  // One failure is routine: servers close idle connections.
  if (++failures_ == 1 || trouble == logged_trouble_) return;
  logged_trouble_ = trouble;
  if (log_) log_(level, fmt::format("waiting for the store {}: {}", name_, trouble));
}

void Dispatcher::note_success() {
  if (std::exchange(failures_, 0) == 0) return;
  if (!logged_trouble_.empty() && log_) log_(LogLevel::info, fmt::format("the store {} is back", name_));
  logged_trouble_.clear();
  const std::lock_guard lock{mutex_};
  trouble_.clear();
}

void Dispatcher::enforce_deadlines() {
  for (;;) {
    std::unique_lock lock{mutex_};
    const Instant now = std::chrono::steady_clock::now();
    // No call that is yet to come can be due before this, so nothing needs to wake this thread early.
    Instant next = steady_deadline(deadline_);
    Calls overdue;
    const auto remove_if_overdue = [&](const std::shared_ptr<Pending>& pending) {
      if (pending->deadline <= now) {
        overdue.push_back(pending);
        return true;
      }
      next = std::min(next, pending->deadline);
      return false;
    };
    std::erase_if(in_flight_, remove_if_overdue);
    std::erase_if(waiting_, remove_if_overdue);
    const std::string cause = trouble_.empty() ? "" : ": " + trouble_;
    lock.unlock();

    for (const auto& pending : std::exchange(overdue, {})) {
      pending->settle(std::make_exception_ptr(OutcomeUnknown{
          fmt::format("the store {} did not answer within {:g} s{}", name_, deadline_.count(), cause)}));
    }
    if (stop_.wait(std::max<Duration>(next - std::chrono::steady_clock::now(), deadline_precision))) return;
  }
}

}  // namespace weir::store
