#include "testing/lasting_store.hpp"

#include <utility>

#include "persistence/sqlite/backend.hpp"

namespace weir::testing {
namespace {

bool is_applied(const store::Call& call) {
  const auto* result = std::get_if<store::CommitResult>(&*call.answer);
  return result != nullptr && result->status == store::CommitStatus::applied;
}

}  // namespace

void LastingStore::Connection::cut() {
  const std::lock_guard lock{store_->mutex_};
  cut_ = true;
}

bool LastingStore::Connection::is_cut() const {
  const std::lock_guard lock{store_->mutex_};
  return cut_;
}

void LastingStore::Connection::on_crash(std::function<void()> callback) {
  const std::lock_guard lock{store_->mutex_};
  on_crash_ = std::move(callback);
}

void LastingStore::Connection::execute(const store::Batch& batch) {
  batch.meanwhile();
  const std::lock_guard lock{store_->mutex_};
  for (store::Call* call : batch.calls) {
    if (!cut_) store_->carry_out(*call, *this);
    if (cut_) call->answer = std::make_exception_ptr(ShutDown{"the runtime has crashed"});
  }
}

std::unique_ptr<store::Feed> LastingStore::Connection::open_feed(const store::Signal& stop) const {
  return store_->backend_->open_feed(stop);
}

LastingStore::LastingStore(std::shared_ptr<Clock> clock)
    : backend_{store::sqlite::make_backend(":memory:", {.clock = std::move(clock)})} {
  backend_->connect(never_raised_);
}

std::shared_ptr<LastingStore::Connection> LastingStore::connect() {
  const std::lock_guard lock{mutex_};
  if (const auto last = connected_.lock(); last && !last->cut_)
    throw WrongState{"a World has one Runtime at a time: crash or destroy the last one first"};
  end_leases();
  auto connection = std::make_shared<Connection>(shared_from_this());
  connected_ = connection;
  return connection;
}

int LastingStore::commits() const {
  const std::lock_guard lock{mutex_};
  return commits_;
}

void LastingStore::crash_at(CrashPoint point) {
  const std::lock_guard lock{mutex_};
  if (point.commit <= commits_) throw InvalidArgument{"it is too late to crash " + to_string(point)};
  crash_ = point;
}

bool LastingStore::awaits_crash() const {
  const std::lock_guard lock{mutex_};
  return crash_.has_value();
}

void LastingStore::carry_out(store::Call& call, Connection& from) {
  const auto* commit = std::get_if<store::Commit>(&call.request);
  const bool writes = commit != nullptr && !commit->writes.empty();
  const bool is_fatal = writes && crash_ && crash_->commit == commits_ + 1;
  if (!is_fatal || crash_->stored) {
    perform(call);
    note_leases(call);
    if (!writes || !is_applied(call)) return;
    ++commits_;
  }
  if (!is_fatal) return;
  crash_.reset();
  from.cut_ = true;
  if (from.on_crash_) from.on_crash_();
}

void LastingStore::perform(store::Call& call) { backend_->execute({.calls = {&call}}); }

void LastingStore::note_leases(const store::Call& call) {
  const store::Scope& scope = store::scope_of(call.request);
  const store::Millis lease = store::to_millis(endless_lease);
  if (const auto* grant = std::get_if<store::LeaseGrant>(&*call.answer); grant != nullptr && grant->fence)
    leases_[{scope, std::get<store::Acquire>(call.request).lease}] = *grant->fence;

  const auto* take = std::get_if<store::Take>(&call.request);
  const auto* taken = std::get_if<std::vector<store::Member>>(&*call.answer);
  if (take != nullptr && taken != nullptr && take->delay == lease) {
    for (const store::Member& member : *taken) leased_members_.emplace(scope, take->index, member.name);
  }

  if (!is_applied(call)) return;
  for (const store::Write& write : std::get<store::Commit>(call.request).writes) {
    if (const auto* removal = std::get_if<store::RemoveMember>(&write)) {
      leased_members_.erase({scope, removal->index, removal->member});
    } else if (const auto* set = std::get_if<store::SetScore>(&write)) {
      leased_members_.erase({scope, set->index, set->member});
      if (set->from_now && set->score == lease) leased_members_.emplace(scope, set->index, set->member);
    }
  }
}

/// Leases run out, and are not released, so that the next Runtime knows a crash from a shutdown.
void LastingStore::end_leases() {
  const auto commit = [this](store::Commit change) {
    store::Call call{.request = std::move(change)};
    perform(call);
  };
  for (const auto& [name, fence] : std::exchange(leases_, {})) {
    commit({.scope = name.first,
            .owner = store::Ownership{.lease = name.second, .fence = fence, .renew_for = Duration::zero()}});
  }
  for (const auto& [scope, index, member] : std::exchange(leased_members_, {}))
    commit({.scope = scope, .writes = {store::SetScore{index, member, 0, true}}});
}

}  // namespace weir::testing
