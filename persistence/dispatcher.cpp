#include "persistence/dispatcher.hpp"

#include <algorithm>
#include <array>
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
  const std::array queues{std::exchange(in_flight_, {}), std::exchange(aside_, {}),
                          std::exchange(waiting_, {})};
  lock.unlock();
  for (const Calls& calls : queues) {
    for (const auto& pending : calls) pending->settle(error);
  }
}

void Dispatcher::send_batches(Backend& backend, Watcher& watcher) {
  while (wait_for_calls()) {
    try {
      backend.connect(stop_);
      opened_ = true;
      send(backend, watcher);
      if (away_.empty()) note_success();
      continue;
    } catch (const PartialOutage& outage) {
      note_trouble(LogLevel::warning, outage.what());
      set_aside();
      continue;
    } catch (const Outage& outage) {
      note_trouble(LogLevel::warning, outage.what());
    } catch (const std::exception& refusal) {
      // Once the store has been used, work waits for an operator to put it right.
      if (opened_) {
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
  const auto has_work = [this] { return closed_ || !waiting_.empty() || !in_flight_.empty(); };
  if (away_.empty()) {
    submitted_.wait(lock, has_work);
  } else {
    submitted_.wait_until(lock, retry_at_, has_work);
  }
  return !closed_;
}

Dispatcher::Calls Dispatcher::next_batch() {
  const std::lock_guard lock{mutex_};
  if (in_flight_.empty() && !away_.empty() && std::chrono::steady_clock::now() >= retry_at_) bring_back();
  if (in_flight_.empty()) admit_waiting();
  return in_flight_;
}

void Dispatcher::admit_waiting() {
  ++batch_number_;
  for (std::size_t size = 0; !waiting_.empty() && in_flight_.size() < limits::batch_calls;
       waiting_.pop_front()) {
    std::shared_ptr<Pending>& next = waiting_.front();
    if (!away_.empty() && away_.contains(scope_of(next->call.request))) {
      aside_.push_back(std::move(next));
      continue;
    }
    size += next->size;
    if (size > limits::batch_size && !in_flight_.empty()) break;
    next->call.batch = batch_number_;
    in_flight_.push_back(std::move(next));
  }
}

void Dispatcher::set_aside() {
  if (away_.empty()) retry_at_ = steady_deadline(backoff(failures_));
  const std::lock_guard lock{mutex_};
  for (auto& pending : std::exchange(in_flight_, {})) {
    away_.insert(scope_of(pending->call.request));
    aside_.push_back(std::move(pending));
  }
}

void Dispatcher::bring_back() {
  Calls unsent;
  for (auto& pending : std::exchange(aside_, {}))
    (pending->call.batch == 0 ? unsent : in_flight_).push_back(std::move(pending));
  waiting_.insert(waiting_.begin(), unsent.begin(), unsent.end());
  away_.clear();
}

void Dispatcher::send(Backend& backend, Watcher& watcher) {
  const Calls calls = next_batch();
  if (calls.empty()) return;
  Batch batch{.meanwhile = [this] { settle_answered(); },
              .held_up = [this](const std::string& cause) { note_trouble(LogLevel::warning, cause); },
              .wanted =
                  [this] {
                    const std::lock_guard lock{mutex_};
                    return !in_flight_.empty();
                  }};
  batch.calls.reserve(calls.size());
  for (const auto& pending : calls) batch.calls.push_back(&pending->call);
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
    const Call& call = pending->call;
    if (!call.answer) continue;
    if (was_applied(*call.answer) && !backend.feed_is_prompt())
      watcher.announce(std::get<Commit>(call.request));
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
    for (Calls* calls : {&in_flight_, &aside_, &waiting_}) std::erase_if(*calls, remove_if_overdue);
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
