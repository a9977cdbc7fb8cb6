#include "actors/pipeline/listeners.hpp"

namespace weir {

ListenerId Listeners::add(Listener listener) {
  std::unique_lock lock{mutex_};
  const ListenerId id = ++last_id_;
  if (closed_ && !end_) return id;
  listeners_.emplace(id, std::make_shared<const Listener>(std::move(listener)));
  if (end_) enqueue({*end_, id, id}, lock);
  return id;
}

void Listeners::remove(ListenerId id) {
  // Declared first, so that the listener is destroyed outside the lock.
  decltype(listeners_)::node_type removed;
  const std::lock_guard lock{mutex_};
  removed = listeners_.extract(id);
}

bool Listeners::empty() const {
  const std::lock_guard lock{mutex_};
  return listeners_.empty();
}

void Listeners::announce(Notice notice) {
  std::unique_lock lock{mutex_};
  if (!listeners_.empty() && !end_) enqueue({std::move(notice), 1, last_id_}, lock);
}

Future<void> Listeners::announce_end(const Outcome& outcome) {
  const Promise<void> heard;
  std::unique_lock lock{mutex_};
  end_ = Notice{.kind = NoticeKind::pipeline_ended, .state = outcome.state};
  if (!outcome.failures.empty()) end_->failure = outcome.failures.front();
  enqueue({*end_, 1, last_id_, heard}, lock);
  return heard.future();
}

void Listeners::close() {
  std::unique_lock lock{mutex_};
  closed_ = true;
  enqueue({}, lock);
}

void Listeners::enqueue(Round round, std::unique_lock<std::mutex>& lock) {
  rounds_.push_back(std::move(round));
  if (rounds_.size() > 1) return;
  lock.unlock();
  services_->callbacks.run([self = shared_from_this()] { self->call_all(); });
}

void Listeners::call_all() {
  // Declared first, so that they are destroyed outside the lock.
  decltype(listeners_) dropped;
  std::unique_lock lock{mutex_};
  // A round stays in the queue while it is being called, which keeps a second caller from starting.
  for (; !rounds_.empty(); rounds_.pop_front()) {
    const Round& round = rounds_.front();
    for (auto at = listeners_.lower_bound(round.first); at != listeners_.end() && at->first <= round.last;) {
      const ListenerId id = at->first;
      auto listener = at->second;
      lock.unlock();
      try {
        (*listener)(round.notice);
      } catch (...) {
        services_->log(LogLevel::warning,
                       "a listener threw: " + Failure::from(std::current_exception()).message);
      }
      listener.reset();
      lock.lock();
      at = listeners_.upper_bound(id);
    }
    if (!round.heard) continue;
    lock.unlock();
    round.heard->set_value();
    lock.lock();
  }
  if (closed_) dropped.swap(listeners_);
}

}  // namespace weir
