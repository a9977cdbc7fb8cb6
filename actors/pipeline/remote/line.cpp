#include "actors/pipeline/remote/line.hpp"

#include <weir/codec.hpp>

#include "actors/pipeline/remote/log_tail.hpp"
#include "controllers/pipeline/placement.hpp"
#include "core/random_id.hpp"

namespace weir::remote {

LineTerms owners_terms(const std::string& run, const LeaseTerms& lease) {
  return {{RunLayout{run}, random_id()}, lease.fence, lease.period, true};
}

LineTerms guests_terms(const messages::Invitation& invitation) {
  return {{RunLayout{invitation.run()}, invitation.line()},
          invitation.fence(),
          Duration{invitation.lease_seconds()}};
}

Line::Line(std::shared_ptr<Services> services, LineTerms terms, Ear ear)
    : services_{std::move(services)}, terms_{std::move(terms)}, ear_{std::move(ear)} {}

void Line::invite(const std::string& pipeline, const std::string& host) {
  messages::Invitation invitation;
  invitation.set_host(host);
  invitation.set_run(terms_.layout.run.id());
  invitation.set_line(id());
  invitation.set_fence(terms_.fence);
  invitation.set_lease_seconds(terms_.period.count());
  ended_.follow(speak(shared_from_this(), InvitationLayout{pipeline}.commit(invitation)));
}

void Line::accept() {
  // In this order, a commit that passes shows that the lease which was looked at is the inviter's.
  watch_owner();
  ended_.follow(speak(shared_from_this(), std::nullopt));
}

void Line::send(Signal signal) {
  const std::pair key{int{signal.kind_case()}, signal.subject()};
  const bool replaces = signal.has_checkpoint() || signal.has_figures() || key.first == Signal::kPolicy;
  const std::lock_guard lock{mutex_};
  if (const auto waiting = replaceable_.find(key); waiting != replaceable_.end()) {
    *waiting->second = std::move(signal);
    return;
  }
  queue_.push_back(std::move(signal));
  if (replaces) replaceable_[key] = &queue_.back();
}

void Line::flush() {
  std::unique_lock lock{mutex_};
  if (queue_.empty()) return;
  lock.unlock();
  bell_.ring();
}

Future<void> Line::leave() {
  Signal left;
  left.set_left(true);
  send(std::move(left));
  {
    const std::lock_guard lock{mutex_};
    leaving_ = true;
  }
  bell_.ring();
  return ended_.future();
}

void Line::drop() {
  std::unique_lock lock{mutex_};
  if (std::exchange(dropped_, true)) return;
  const store::Watch tail = std::move(tail_);
  for (Timer* const timer : {&own_silence_, &others_silence_, &owners_lapse_, &next_look_}) *timer = {};
  lock.unlock();
  bell_.ring();
  if (!terms_.owner) return;
  store::Commit erasure{terms_.layout.run.scope()};
  terms_.layout.add_erasure(erasure);
  services_->store->commit(std::move(erasure));
}

Future<void> Line::speak(std::shared_ptr<Line> self, std::optional<store::Commit> invitation) {
  Clock& clock = *self->services_->clock;
  try {
    for (std::uint64_t number = 1;; ++number) {
      std::optional<store::Commit> commit = self->next_commit(number);
      if (!commit) co_return;
      const Time asked_at = clock.now();
      const Timer beat = clock.at(later(asked_at, self->terms_.period / 4), [self] { self->bell_.ring(); });
      const store::CommitResult result = co_await self->services_->store->commit(std::move(*commit));
      if (result.status != store::CommitStatus::applied) throw Error{"the run's owner has ended the line"};
      self->confirm(asked_at);
      if (number == 1) self->listen(result.time);
      if (number == 1 && invitation) self->services_->store->commit(*invitation);
      co_await self->bell_.next_ring();
    }
  } catch (const Error& error) {
    self->ear_.broken(error.what());
  }
}

std::optional<store::Commit> Line::next_commit(std::uint64_t number) {
  messages::Signals said;
  said.set_number(number);
  store::Commit commit{terms_.layout.run.scope(), store::Ownership{terms_.layout.run.lease(), terms_.fence}};
  if (terms_.owner && number == 1) {
    commit.writes.push_back(terms_.layout.creation());
  } else {
    commit.guards.push_back(terms_.layout.exists());
  }

  std::unique_lock lock{mutex_};
  if (dropped_ || (leaving_ && queue_.empty())) return std::nullopt;
  for (std::size_t size = 0; !queue_.empty() && size < limits::batch_size; queue_.pop_front()) {
    Signal& next = queue_.front();
    size += next.ByteSizeLong();
    replaceable_.erase({int{next.kind_case()}, next.subject()});
    *said.add_signals() = std::move(next);
  }
  if (const auto through = std::exchange(heard_through_, std::nullopt))
    commit.writes.emplace_back(store::TrimThrough{incoming_, *through});
  const bool more = leaving_ || !queue_.empty();
  lock.unlock();

  if (more) bell_.ring();
  commit.writes.emplace_back(store::Append{outgoing_, said.SerializeAsString()});
  return commit;
}

void Line::confirm(Time asked_at) {
  const std::lock_guard lock{mutex_};
  if (!dropped_)
    own_silence_ = break_at(later(asked_at, terms_.period), "the store has not answered in time");
}

void Line::watch_owner() {
  const RunLayout& run = terms_.layout.run;
  services_->store->inspect(run.scope(), run.lease())
      .on_ready([self = shared_from_this(), asked_at = services_->clock->now()](const auto& inspected) {
        const std::lock_guard lock{self->mutex_};
        if (self->dropped_) return;
        self->next_look_ =
            self->services_->clock->after(self->terms_.period / 8, [weak = std::weak_ptr{self}] {
              if (const auto line = weak.lock()) line->watch_owner();
            });
        try {
          const store::LeaseState lease = inspected.get();
          self->owned_until_ = lease.holder.empty() ? asked_at : later(asked_at, lease.expires - lease.now);
          self->owners_lapse_ = self->break_at(self->owned_until_, "its owner is gone");
        } catch (const Error&) {
          return;  // What was known of the lease stands, and runs out.
        }
      });
}

void Line::listen(Time store_now) {
  store_clock_.emplace(services_->clock, store_now);
  const Duration patience = terms_.owner ? patience_for_invited(terms_.period) : terms_.period;
  // Declared first, so that it is dropped outside the lock.
  store::Watch watch = tail(
      services_->store, terms_.layout.run.scope(), incoming_,
      [weak = weak_from_this()](const std::vector<store::LogEntry>& entries) {
        if (const auto self = weak.lock()) self->hear(entries);
      },
      [broken = ear_.broken](const Error& error) { broken(error.what()); });
  const std::lock_guard lock{mutex_};
  if (dropped_) return;
  tail_ = std::move(watch);
  if (last_heard_ == 0)
    others_silence_ = break_at(later(services_->clock->now(), patience), "no answer came");
}

void Line::hear(const std::vector<store::LogEntry>& entries) {
  std::vector<Signal> signals;
  std::unique_lock lock{mutex_};
  if (dropped_) return;
  // After a freeze, signals can arrive before the timer that says that they are too old.
  if (services_->clock->now() >= owned_until_) throw Error{"its owner is gone"};
  for (const store::LogEntry& entry : entries) {
    auto said = Codec<messages::Signals>::decode(entry.value);
    if (said.number() <= last_heard_) continue;
    if (said.number() != ++last_heard_) throw StoreError{"the store has lost some of what was sent"};
    for (Signal& signal : *said.mutable_signals()) signals.push_back(std::move(signal));
  }
  heard_through_ = entries.back().position;
  others_silence_ =
      break_at(later(services_->clock->now(), terms_.period), "nothing was heard for a lease period");
  lock.unlock();
  ear_.heard(std::move(signals));
}

Timer Line::break_at(Time due, std::string why) const {
  return services_->clock->at(due, [broken = ear_.broken, why = std::move(why)] { broken(why); });
}

}  // namespace weir::remote
