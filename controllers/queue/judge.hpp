#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include <weir/consumer.hpp>

#include "controllers/queue/queue_rules.hpp"

namespace weir::queue {

/// Applies a consumer's retry policy, breaker and own policy. Safe on any thread; it calls users' code.
class Judge {
 public:
  /// Throws InvalidArgument for options that are not valid.
  explicit Judge(const ConsumerOptions& options);

  int max_deliveries() const { return max_deliveries_; }
  /// Whether `admit` and `record` must be called for every delivery.
  bool guards_calls() const { return guard_ != nullptr; }
  /// No call is admitted before this, unless another ends.
  Time closed_until() const { return closed_until_; }

  Admission admit(Time now);
  /// Gives the wait that the breaker or the own policy asks for before a retry, if either does.
  std::optional<Duration> record(const CallResult& result);

  /// What becomes of a message whose delivery failed.
  Request after_failure(const Message& message, const Failure& failure,
                        std::optional<Duration> asked_for = {});
  Request after_nack(const Message& message, std::optional<Duration> delay);
  bool is_last_delivery(const Message& message) const;
  /// Whether it may be what crashes its consumers, and so must not take others with it.
  bool suspects(const Message& message) const;

 private:
  Request retry_unless_last(const Message& message, std::optional<Duration> delay, std::string error) const;

  /// An own policy with one attempt in `retry` decides on retries alone.
  const bool own_policy_decides_;
  const int max_deliveries_;
  std::mutex mutex_;
  std::unique_ptr<CallPolicy> retry_;
  /// The same, but for its choice among failures.
  std::unique_ptr<CallPolicy> backoff_;
  std::unique_ptr<CallPolicy> guard_;
  std::atomic<Time> closed_until_ = Time{};
};

}  // namespace weir::queue
