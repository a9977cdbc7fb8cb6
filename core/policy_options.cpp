#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/limits.hpp>
#include <weir/policy.hpp>

namespace weir {
namespace {

// Each condition says what is allowed, so that NaN fails it.
void require(bool holds, std::string_view field, std::string_view rule) {
  if (!holds) throw InvalidArgument{fmt::format("{} must {}", field, rule)};
}

void require_predicates(const std::vector<FailurePredicate>& predicates, std::string_view field) {
  require(std::ranges::all_of(predicates, [](const auto& predicate) { return predicate != nullptr; }), field,
          "not hold a null predicate");
}

void require_rate(double rate, std::string_view field) {
  require(rate > 0 && rate <= 1, field, "be above 0 and at most 1");
}

void validate_window(const BreakerWindow& window) {
  require(window.calls >= 0, "breaker.window.calls", "be at least 0");
  limits::breaker_window.check(static_cast<std::size_t>(window.calls), "breaker.window.calls");
  require(window.period.count() > 0, "breaker.window.period", "be positive");
  require(window.minimum_calls >= 1, "breaker.window.minimum_calls", "be at least 1");
  require_rate(window.failure_rate, "breaker.window.failure_rate");
  require_rate(window.slow_rate, "breaker.window.slow_rate");
  require(window.slow_after.count() > 0, "breaker.window.slow_after", "be positive");
}

}  // namespace

void Retry::validate() const {
  require(attempts.value_or(1) >= 1, "retry.attempts", "be at least 1");
  require(delay.count() >= 0, "retry.delay", "be at least 0");
  require(backoff >= 1 && std::isfinite(backoff), "retry.backoff", "be finite and at least 1");
  require(max_delay.count() >= 0, "retry.max_delay", "be at least 0");
  require(jitter >= 0 && jitter <= 1, "retry.jitter", "be from 0 to 1");
  require_predicates(ignore, "retry.ignore");
}

void Breaker::validate() const {
  require(failures >= 1, "breaker.failures", "be at least 1");
  require(open_for.count() >= 0, "breaker.open_for", "be at least 0");
  require(trials >= 1, "breaker.trials", "be at least 1");
  require_predicates(ignore, "breaker.ignore");
  if (window) validate_window(*window);
}

}  // namespace weir
