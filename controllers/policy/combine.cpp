#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <weir/policy.hpp>
#include <weir/task_options.hpp>

#include "controllers/policy/saved_pair.hpp"
#include "controllers/policy/watched.hpp"

namespace weir {
namespace {

class CombinedPolicy final : public CallPolicy {
 public:
  CombinedPolicy(std::unique_ptr<CallPolicy> outer, std::unique_ptr<CallPolicy> inner)
      : outer_{std::move(outer)}, inner_{std::move(inner)} {}

  Admission before(Time now) override {
    const Admission outer = outer_->before(now);
    if (outer.wait) return outer;
    const Admission inner = inner_->before(now);
    if (inner.wait) {
      outer_->after({.ticket = outer.ticket, .started = now, .ended = now, .cancelled = true});
      return inner;
    }
    return Admission::go(keep({.outer = outer.ticket, .inner = inner.ticket}));
  }

  Verdict after(const CallResult& result) override {
    const Tickets tickets = slots_.at(result.ticket);
    if (result.ticket != 0) free_slots_.push_back(result.ticket);
    CallResult own = result;
    own.ticket = tickets.inner;
    const Verdict inner = inner_->after(own);
    own.ticket = tickets.outer;
    const Verdict outer = outer_->after(own);
    return {.retry = std::max(outer.retry, inner.retry)};
  }

  void on_command(BreakerCommand command, Time now) override {
    outer_->on_command(command, now);
    inner_->on_command(command, now);
  }

  std::string save() const override { return save_pair(outer_->save(), inner_->save()); }

  void restore(std::string_view saved) override {
    restore_pair(
        saved, [&](std::string_view half) { outer_->restore(half); },
        [&](std::string_view half) { inner_->restore(half); });
  }

 private:
  struct Tickets {
    std::uint64_t outer = 0;
    std::uint64_t inner = 0;
  };

  std::uint64_t keep(Tickets tickets) {
    if (free_slots_.empty()) {
      slots_.push_back(tickets);
      return slots_.size() - 1;
    }
    const std::uint64_t slot = free_slots_.back();
    free_slots_.pop_back();
    slots_[slot] = tickets;
    return slot;
  }

  std::unique_ptr<CallPolicy> outer_;
  std::unique_ptr<CallPolicy> inner_;
  /// The tickets of each call in progress, at the index that is its own ticket. Slot 0 is never given out.
  std::vector<Tickets> slots_{Tickets{}};
  std::vector<std::uint64_t> free_slots_;
};

}  // namespace

std::unique_ptr<CallPolicy> combine(std::unique_ptr<CallPolicy> outer, std::unique_ptr<CallPolicy> inner) {
  if (!outer) return inner;
  if (!inner) return outer;
  return std::make_unique<CombinedPolicy>(std::move(outer), std::move(inner));
}

std::unique_ptr<CallPolicy> make_policy(const TaskOptions& options) { return make_policy(options, nullptr); }

std::unique_ptr<CallPolicy> make_policy(const TaskOptions& options, BreakerWatcher watcher) {
  auto retry = options.retry.attempts == 1 ? nullptr : make_retry(options.retry);
  auto own = options.policy ? options.policy() : nullptr;
  return combine(combine(std::move(retry), make_breaker(options.breaker, std::move(watcher))),
                 std::move(own));
}

}  // namespace weir
