#include "actors/flow/newsroom.hpp"

#include "messages/values.pb.h"
#include "persistence/flow/flow_calls.hpp"

namespace weir::flow {

std::shared_ptr<void> Newsroom::subscribe(const store::Scope& scope, const std::string& id, bool only_closed,
                                          std::shared_ptr<Doorbell> bell) {
  const std::lock_guard lock{mutex_};
  const Source source{scope, only_closed ? ShardLayout::ends : ShardLayout::news};
  Feed& feed = feeds_[source];
  const auto entry = feed.subscribers.emplace(id, std::move(bell));
  if (!feed.watch) {
    feed.watch = store_->watch(scope, source.second, [weak = weak_from_this(), source] {
      if (const auto self = weak.lock()) self->read(source);
    });
  }
  return {nullptr, [self = shared_from_this(), &feed, entry](void* /*nothing*/) {
            const std::lock_guard guard{self->mutex_};
            feed.subscribers.erase(entry);
          }};
}

void Newsroom::read(const Source& source) {
  std::unique_lock lock{mutex_};
  Feed& feed = feeds_.at(source);
  if (feed.subscribers.empty()) return;
  feed.stale = std::exchange(feed.reading, true);
  if (feed.stale) return;
  const store::Position after = feed.position;
  lock.unlock();
  store_->read(source.first, source.second, after, ShardLayout::news_length)
      .on_ready([self = shared_from_this(), source](const auto& answer) { self->hand_out(source, answer); });
}

void Newsroom::hand_out(const Source& source, const Future<std::vector<store::LogEntry>>& answer) {
  std::vector<store::LogEntry> entries;
  bool may_have_missed = false;
  try {
    entries = answer.get();
    // The log keeps this many, so what came before a full page may have been trimmed.
    may_have_missed = store::is_full(entries, ShardLayout::news_length);
  } catch (const OutcomeUnknown&) {
    may_have_missed = true;
  } catch (const Error&) {
    entries.clear();
  }

  std::vector<std::shared_ptr<Doorbell>> bells;
  std::unique_lock lock{mutex_};
  Feed& feed = feeds_.at(source);
  for (const store::LogEntry& entry : entries) {
    feed.position = entry.position;
    messages::List news;
    may_have_missed = may_have_missed || !news.ParseFromString(entry.value);
    for (const std::string& id : news.elements()) {
      for (auto [at, end] = feed.subscribers.equal_range(id); at != end; ++at) bells.push_back(at->second);
    }
  }
  if (may_have_missed) {
    for (const auto& [id, bell] : feed.subscribers) bells.push_back(bell);
  }
  feed.reading = false;
  const bool again = feed.stale || may_have_missed;
  lock.unlock();
  if (again) read(source);
  for (const auto& bell : bells) bell->ring();
}

void Newsroom::introduce(const std::string& type) {
  introduced_.make(type, [&] { return describe_flow(store_, type, {}); });
}

void Newsroom::close() {
  std::vector<std::shared_ptr<Doorbell>> bells;
  std::unique_lock lock{mutex_};
  for (const auto& [source, feed] : feeds_) {
    for (const auto& [id, bell] : feed.subscribers) bells.push_back(bell);
  }
  lock.unlock();
  for (const auto& bell : bells) bell->ring();
}

}  // namespace weir::flow
