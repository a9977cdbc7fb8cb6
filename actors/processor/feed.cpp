#include "actors/processor/feed.hpp"

namespace weir::processor {

std::shared_ptr<Feed> Feed::open(SitePtr site) {
  auto feed = std::make_shared<Feed>(std::move(site));
  feed->watch_ = feed->site_->store().watch(feed->site_->layout.scope(), LogLayout::events,
                                            [weak = feed->weak_from_this()] {
                                              const auto self = weak.lock();
                                              if (!self) return;
                                              Lock lock{self->mutex_};
                                              self->dealer_.log_grew();
                                              self->read_on(std::move(lock));
                                            });
  return feed;
}

void Feed::join(Segment segment, std::uint64_t after, std::uint64_t until, std::function<void()> poke) {
  Lock lock{mutex_};
  dealer_.join(segment, after, until);
  pokes_[segment.id] = std::move(poke);
  read_on(std::move(lock));
}

void Feed::leave(std::uint32_t id) {
  Lock lock{mutex_};
  dealer_.leave(id);
  pokes_.erase(id);
  read_on(std::move(lock));
}

Hand Feed::take(std::uint32_t id, std::size_t most) {
  Lock lock{mutex_};
  Hand hand = dealer_.take(id, most);
  if (!hand.events.empty()) read_on(std::move(lock));
  return hand;
}

bool Feed::exhausted(std::uint32_t id) {
  const Lock lock{mutex_};
  return dealer_.exhausted(id);
}

void Feed::read_on(Lock lock) {
  const std::optional<Dealer::Read> read = dealer_.begin_read();
  lock.unlock();
  if (!read) return;
  // From the block that was read last, to see that it is still the same.
  const store::Position from{read->after, 0};
  site_->store()
      .read(site_->layout.scope(), LogLayout::events, from, read->blocks)
      .on_ready([self = shared_from_this(), read](const Future<std::vector<store::LogEntry>>& answer) {
        self->site_->run([self, read, answer] { self->receive(*read, answer); });
      });
}

void Feed::receive(Dealer::Read read, const Future<std::vector<store::LogEntry>>& answer) {
  Lock lock{mutex_, std::defer_lock};
  std::vector<std::uint32_t> served;
  try {
    std::vector<store::LogEntry> entries = answer.get();
    const bool reaches_end = !store::is_full(entries, read.blocks);
    std::vector<std::pair<BlockName, std::string>> blocks;
    blocks.reserve(entries.size());
    for (store::LogEntry& entry : entries)
      blocks.emplace_back(BlockName{entry.position.major, block_time(entry.position)},
                          std::move(entry.value));
    const auto page =
        std::make_shared<const Page>(read.after, std::move(blocks), reaches_end, site_->options().sequencing);
    lock.lock();
    served = dealer_.deal(page);
  } catch (const ShutDown&) {
    return;
  } catch (const OutcomeUnknown&) {
    lock.lock();
    dealer_.forget_read();
  } catch (const std::exception& error) {
    if (!lock) lock.lock();
    served = dealer_.fail(error.what());
  }
  for (const std::uint32_t id : served) pokes_.at(id)();
  read_on(std::move(lock));
}

}  // namespace weir::processor
