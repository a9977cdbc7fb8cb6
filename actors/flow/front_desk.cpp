#include "actors/flow/front_desk.hpp"

#include <fmt/core.h>

namespace weir::flow {

std::optional<Future<bool>> FrontDesk::start(const messages::FlowCall& call) {
  const Promise<bool> stored;
  {
    const Time deadline = later(services_->real_clock->now(), services_->deadline);
    const std::lock_guard lock{mutex_};
    if (closed_ || entries_.size() >= limits::active_flows) return std::nullopt;
    if (!entries_.try_emplace(call.to().id(), Entry{stored, deadline}).second) return std::nullopt;
    if (!deadline_) watch_deadline(deadline);
  }
  tell_shard_(call);
  return stored.future();
}

std::optional<Future<void>> FrontDesk::turn(const std::string& id) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.stored || found->second.overdue) return std::nullopt;
  return found->second.behind.emplace_back().future();
}

std::optional<Future<FrontDesk::End>> FrontDesk::end(const std::string& id) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.forgotten) return std::nullopt;
  std::optional<Promise<End>>& end = found->second.end;
  return (end ? *end : end.emplace()).future();
}

void FrontDesk::accept(const std::string& id) { answer(id, true); }

void FrontDesk::decline(const std::string& id) {
  const std::optional<Promise<End>> end = forget(id);
  answer(id, false);
  if (end) end->set_value();
}

void FrontDesk::answer(const std::string& id, bool stored) {
  std::unique_lock lock{mutex_};
  Entry& entry = entries_.at(id);
  lock.unlock();
  entry.stored->set_value(stored);
  for (lock.lock(); !entry.behind.empty(); lock.lock()) {
    const std::vector<Promise<void>> behind = std::exchange(entry.behind, {});
    lock.unlock();
    for (const Promise<void>& call : behind) call.set_value();
  }
  entry.stored.reset();
  if (entry.forgotten) entries_.erase(id);
}

std::optional<Promise<FrontDesk::End>> FrontDesk::forget(const std::string& id) {
  const std::lock_guard lock{mutex_};
  const auto found = entries_.find(id);
  if (found == entries_.end()) return std::nullopt;
  std::optional<Promise<End>> end = std::exchange(found->second.end, std::nullopt);
  found->second.forgotten = true;
  if (!found->second.stored) entries_.erase(found);
  return end;
}

void FrontDesk::close() {
  std::vector<std::pair<std::string, bool>> ids;
  {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    for (const auto& [id, entry] : entries_) ids.emplace_back(id, entry.stored.has_value());
  }
  for (const auto& [id, starting] : ids) {
    if (starting) {
      decline(id);
    } else if (const auto end = forget(id)) {
      end->set_value();
    }
  }
}

void FrontDesk::watch_deadline(Time deadline) {
  deadline_ = services_->real_clock->at(deadline, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->fail_overdue();
  });
}

void FrontDesk::fail_overdue() {
  std::vector<Entry> overdue;
  {
    const std::lock_guard lock{mutex_};
    const Time now = services_->real_clock->now();
    Time next = never;
    for (auto& [id, entry] : entries_) {
      if (!entry.stored || entry.overdue) continue;
      entry.overdue = entry.deadline <= now;
      if (entry.overdue) {
        overdue.push_back({.stored = entry.stored, .behind = std::exchange(entry.behind, {})});
      } else {
        next = std::min(next, entry.deadline);
      }
    }
    deadline_.reset();
    if (next != never) watch_deadline(next);
  }
  const auto error = std::make_exception_ptr(OutcomeUnknown{fmt::format(
      "the store {} did not answer within {:g} s", services_->store->name(), services_->deadline.count())});
  for (const Entry& entry : overdue) {
    entry.stored->set_error(error);
    for (const Promise<void>& call : entry.behind) call.set_error(error);
  }
}

std::shared_ptr<FrontDesk> FrontDesks::find(const store::Scope& shard) {
  const std::lock_guard lock{mutex_};
  const auto found = desks_.find(shard);
  return found == desks_.end() ? nullptr : found->second;
}

void FrontDesks::add(const store::Scope& shard, std::shared_ptr<FrontDesk> desk) {
  const std::lock_guard lock{mutex_};
  desks_[shard] = std::move(desk);
}

void FrontDesks::remove(const store::Scope& shard, const FrontDesk& desk) {
  const std::lock_guard lock{mutex_};
  const auto found = desks_.find(shard);
  if (found != desks_.end() && found->second.get() == &desk) desks_.erase(found);
}

}  // namespace weir::flow
