#include "actors/lease.hpp"

namespace weir {

Lease::Lease(std::shared_ptr<Services> services, LeaseTerms terms)
    : services_{std::move(services)},
      terms_{std::move(terms)},
      certain_until_{later(terms_.asked_at, terms_.period)} {}

void Lease::keep(std::vector<store::Write> writes, std::function<void()> on_doubt,
                 std::function<void(std::vector<store::Write>&)> add_writes) {
  add_writes_ = std::move(add_writes);
  renewal_writes_ = std::move(writes);
  on_doubt_ = std::move(on_doubt);
  confirm(terms_.asked_at);
}

bool Lease::certain() const {
  const std::lock_guard lock{mutex_};
  return services_->clock->now() < certain_until_;
}

void Lease::confirm(Time asked_at) {
  const std::lock_guard lock{mutex_};
  if (released_) return;
  certain_until_ = later(asked_at, terms_.period);
  lapse_ = services_->clock->at(certain_until_, on_doubt_);
  renewal_ = services_->clock->at(later(asked_at, terms_.period / 4), [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->renew();
  });
}

void Lease::renew() {
  const Time asked_at = services_->clock->now();
  const store::Ownership owner{
      .lease = terms_.name, .fence = terms_.fence, .renew_for = terms_.period, .follows = applied_};
  std::vector<store::Write> writes = renewal_writes_;
  if (add_writes_) add_writes_(writes);
  services_->store->commit({.scope = terms_.scope, .owner = owner, .writes = std::move(writes)})
      .on_ready([weak = weak_from_this(), asked_at](const Future<store::CommitResult>& result) {
        const auto self = weak.lock();
        if (!self) return;
        try {
          if (result.get().status == store::CommitStatus::applied) return self->confirm(asked_at);
        } catch (const Error& error) {
          self->services_->log(LogLevel::warning,
                               std::string{"a lease could not be renewed: "} + error.what());
        }
        self->on_doubt_();
      });
}

Future<store::CommitResult> Lease::commit(store::Commit commit, bool release) {
  if (release) {
    const std::lock_guard lock{mutex_};
    released_ = true;
    renewal_ = {};
    lapse_ = {};
  }
  commit.scope = terms_.scope;
  const std::uint64_t number = ++sequence_;
  commit.owner =
      store::Ownership{.lease = terms_.name, .fence = terms_.fence, .sequence = number, .release = release};
  const Promise<store::CommitResult> numbered;
  services_->store->commit(std::move(commit))
      .on_ready([weak = weak_from_this(), number, numbered](const Future<store::CommitResult>& answer) {
        if (const auto self = weak.lock()) self->count(number, answer);
        numbered.follow(answer);
      });
  return numbered.future();
}

void Lease::count(std::uint64_t number, const Future<store::CommitResult>& answer) {
  try {
    if (answer.get().status == store::CommitStatus::applied) applied_ = number;
    if (answer.get().status == store::CommitStatus::guard_failed) --sequence_;
  } catch (const StoreFull&) {
    --sequence_;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller hears of it, and commits no more.
  }
}

}  // namespace weir
