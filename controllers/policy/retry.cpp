#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include <weir/policy.hpp>

#include "controllers/policy/ignored.hpp"

namespace weir {
namespace {

double random_fraction() {
  thread_local std::minstd_rand engine{std::random_device{}()};
  return std::uniform_real_distribution{}(engine);
}

/// Needs no state, because each result carries its attempt number.
class RetryPolicy final : public CallPolicy {
 public:
  explicit RetryPolicy(Retry options) : options_{std::move(options)} {}

  Verdict after(const CallResult& result) override {
    if (!result.failure) return Verdict::done();
    const bool used_up = options_.attempts != unlimited && result.attempt >= options_.attempts;
    if (used_up || !result.failure->retryable || is_ignored(result, options_.ignore))
      return Verdict::give_up();
    if (options_.retry_if && !options_.retry_if(*result.failure)) return Verdict::give_up();
    return Verdict::retry_after(result.failure->retry_after.value_or(wait_before_retry(result.attempt)));
  }

 private:
  Duration wait_before_retry(int number) const {
    // The power may be infinite, and zero times that is not a number.
    if (options_.delay == Duration::zero()) return Duration::zero();
    const Duration wait =
        std::min(options_.delay * std::pow(options_.backoff, number - 1), options_.max_delay);
    return wait * (1 + options_.jitter * options_.random());
  }

  Retry options_;
};

}  // namespace

std::unique_ptr<CallPolicy> make_retry(Retry retry, int default_attempts) {
  if (!retry.attempts) retry.attempts = default_attempts;
  if (!retry.random) retry.random = random_fraction;
  retry.validate();
  return std::make_unique<RetryPolicy>(std::move(retry));
}

}  // namespace weir
