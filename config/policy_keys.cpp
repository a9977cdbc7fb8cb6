#include "config/policy_keys.hpp"

#include "config/refusal.hpp"

namespace weir::config {
namespace {

int read_attempts(const Field& field) { return field.is("unlimited") ? unlimited : field.positive_integer(); }

/// Reads a policy's keys and checks it after each, so that a value out of range is refused at its own line.
template <class Policy>
void read_checked(const Field& field, const Policy& policy, std::vector<Key> keys) {
  for (Key& key : keys) {
    key.read = [&policy, read = std::move(key.read)](const Field& value) {
      read(value);
      at_line(value.line(), [&] { policy.validate(); });
    };
  }
  field.read(keys);
}

Retry read_retry(const Field& field) {
  if (const auto wanted = field.truth()) return *wanted ? Retry{} : Retry{.attempts = 1};
  if (!field.is_map()) return {.attempts = read_attempts(field)};
  Retry retry;
  read_checked(field, retry,
               {
                   {"attempts", [&](const Field& value) { retry.attempts = read_attempts(value); }},
                   {"delay", [&](const Field& value) { retry.delay = value.duration(); }},
                   {"backoff", [&](const Field& value) { retry.backoff = value.number(); }},
                   {"max_delay", [&](const Field& value) { retry.max_delay = value.duration(); }},
                   {"jitter", [&](const Field& value) { retry.jitter = value.number(); }},
               });
  return retry;
}

BreakerWindow read_window(const Field& field) {
  BreakerWindow window;
  field.read({
      {"calls", [&](const Field& value) { window.calls = value.positive_integer(); }},
      {"period", [&](const Field& value) { window.period = value.duration(); }},
      {"minimum_calls", [&](const Field& value) { window.minimum_calls = value.positive_integer(); }},
      {"failure_rate", [&](const Field& value) { window.failure_rate = value.number(); }},
      {"slow_rate", [&](const Field& value) { window.slow_rate = value.number(); }},
      {"slow_after", [&](const Field& value) { window.slow_after = value.duration(); }},
  });
  return window;
}

Breaker read_breaker(const Field& field) {
  if (const auto wanted = field.truth()) return {.enabled = *wanted};
  if (!field.is_map()) return {.failures = field.positive_integer()};
  Breaker breaker;
  read_checked(field, breaker,
               {
                   {"failures", [&](const Field& value) { breaker.failures = value.positive_integer(); }},
                   {"open_for", [&](const Field& value) { breaker.open_for = value.duration(); }},
                   {"trials", [&](const Field& value) { breaker.trials = value.positive_integer(); }},
                   {"window", [&](const Field& value) { breaker.window = read_window(value); }},
               });
  return breaker;
}

Duration read_timeout(const Field& field) {
  if (field.is("none")) return forever;
  const Duration timeout = field.duration();
  if (timeout <= Duration::zero()) field.mismatch("longer than 0s, or none");
  return timeout;
}

}  // namespace

void add_policy_keys(std::vector<Key>& keys, TaskOptions& options) {
  keys.push_back({"retry", [&](const Field& value) { options.retry = read_retry(value); }});
  keys.push_back({"breaker", [&](const Field& value) { options.breaker = read_breaker(value); }});
  keys.push_back({"timeout", [&](const Field& value) { options.timeout = read_timeout(value); }});
  keys.push_back({"stop_timeout", [&](const Field& value) { options.stop_timeout = value.duration(); }});
}

}  // namespace weir::config
