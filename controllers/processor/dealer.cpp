#include "controllers/processor/dealer.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir::processor {

Page::Page(std::uint64_t after, std::vector<std::pair<BlockName, std::string>> blocks, bool reaches_end,
           const Sequencing& sequencing)
    : after_{after}, blocks_{std::move(blocks)}, reaches_end_{reaches_end} {
  if (blocks_.empty()) return;
  const std::size_t likely = blocks_.back().first.last - blocks_.front().first.last + limits::block_events;
  events_.reserve(std::min(likely, blocks_.size() * limits::block_events));
  hashes_.reserve(events_.capacity());
  std::vector<EventView> views;
  for (const auto& [name, bytes] : blocks_) {
    views.clear();
    try {
      unpack(bytes, name.last, name.time, views);
      if (views.empty() || (!events_.empty() && views.front().position != events_.back().position + 1))
        throw DecodeError{fmt::format("the log lacks events before position {}", name.last)};
    } catch (const DecodeError&) {
      // A reset may have been made to pass it. What comes before it is handled first.
      if (name.last == after_) continue;
      if (events_.empty() || events_.back().position <= after_) throw;
      reaches_end_ = false;
      break;
    }
    for (const EventView& view : views) {
      PagedEvent& event = events_.emplace_back(PagedEvent{view});
      if (view.position > after_) sequence(event, sequencing);
      hashes_.push_back(key_hash(event.key));
    }
    size_ += bytes.size() + views.size() * sizeof(PagedEvent);
  }
}

void Page::sequence(PagedEvent& event, const Sequencing& sequencing) {
  try {
    if (sequencing.key_of) {
      const std::string& key = made_keys_.emplace_back(sequencing.key_of(event.copy()));
      limits::name_size.check(key.size(), "a sequencing key");
      event.key = key;
    }
  } catch (...) {
    event.error = std::current_exception();
  }
  if (event.key.empty()) event.key = made_keys_.emplace_back('#' + std::to_string(event.position));
}

BlockName Page::block_of(std::uint64_t position) const {
  return std::ranges::lower_bound(blocks_, position, {}, [](const auto& block) { return block.first.last; })
      ->first;
}

bool Dealer::Lane::full() const {
  return waiting >= limits::buffered_events || pinned_size >= limits::buffered_size;
}

void Dealer::join(Segment segment, std::uint64_t after, std::uint64_t until) {
  lanes_[segment.id] = {segment, after, until};
}

std::optional<Dealer::Read> Dealer::begin_read() {
  if (reading_) return std::nullopt;
  if (std::exchange(grown_, false)) end_.reset();
  const Lane* last = nullptr;
  for (const auto& [id, lane] : lanes_) {
    if (!lane.wants_more()) continue;
    if (last == nullptr || lane.offered < last->offered || (lane.offered == last->offered && lane.full()))
      last = &lane;
  }
  if (last == nullptr || last->full() || (end_ && last->offered >= *end_)) return std::nullopt;
  reading_ = true;
  return Read{last->offered, blocks_to_read_};
}

std::vector<std::uint32_t> Dealer::deal(const std::shared_ptr<const Page>& page) {
  reading_ = false;
  if (page->reaches_end_) end_ = page->events_.empty() ? page->after_ : page->events_.back().position;
  if (!page->events_.empty()) size_next_read(*page);
  std::vector<std::uint32_t> served;
  for (auto& [id, lane] : lanes_) {
    if (lane.wants_more() && !lane.full() && offer(page, lane)) served.push_back(id);
  }
  return served;
}

/// A block may hold one event or hundreds, and a page takes more room once its events are unpacked.
void Dealer::size_next_read(const Page& page) {
  constexpr std::size_t most_blocks = 256;
  const std::size_t blocks = page.blocks_.size();
  blocks_to_read_ =
      std::min({blocks * limits::log_page_size / page.size_,
                blocks * limits::log_page_events / page.events_.size(), blocks * 8, most_blocks});
  // The first block is the last of the read before.
  blocks_to_read_ = std::max<std::size_t>(blocks_to_read_, 2);
}

bool Dealer::offer(const std::shared_ptr<const Page>& page, Lane& lane) {
  if (page->events_.empty() || lane.offered < page->after_) return false;
  const std::uint64_t first = page->events_.front().position;
  const std::uint64_t last = std::min(page->events_.back().position, lane.until);
  if (last < lane.offered) return false;
  if (first > lane.offered + 1) {
    lane.fault = fmt::format("the events from position {} to {} were trimmed before they were handled",
                             lane.offered + 1, first - 1);
    return true;
  }
  if (first <= lane.offered && lane.anchor.last != 0 && page->block_of(lane.offered) != lane.anchor) {
    lane = {.segment = lane.segment, .fault = "the store has lost events that had been read from the log"};
    return true;
  }
  if (last == lane.offered) return false;

  Slice slice{page, {}};
  for (std::size_t at = lane.offered + 1 - first; at <= last - first; ++at) {
    if ((page->hashes_[at] & lane.segment.mask) == lane.segment.id)
      slice.events.push_back(&page->events_[at]);
  }
  lane.offered = last;
  lane.anchor = page->block_of(last);
  if (slice.events.empty()) return true;
  lane.waiting += slice.events.size();
  lane.pinned_size += page->size_;
  lane.slices.push_back(std::move(slice));
  return true;
}

std::vector<std::uint32_t> Dealer::fail(const std::string& fault) {
  reading_ = false;
  std::vector<std::uint32_t> failed;
  for (auto& [id, lane] : lanes_) {
    if (!lane.wants_more()) continue;
    lane.fault = fault;
    failed.push_back(id);
  }
  return failed;
}

Hand Dealer::take(std::uint32_t id, std::size_t most) {
  Lane& lane = lanes_.at(id);
  Hand hand{.through = lane.offered, .anchor = lane.anchor};
  while (!lane.slices.empty()) {
    Slice& slice = lane.slices.front();
    const std::size_t count = std::min(most - hand.events.size(), slice.events.size() - slice.taken);
    const auto from = slice.events.begin() + static_cast<std::ptrdiff_t>(slice.taken);
    hand.events.insert(hand.events.end(), from, from + static_cast<std::ptrdiff_t>(count));
    if (count > 0) hand.pages.push_back(slice.page);
    slice.taken += count;
    lane.waiting -= count;
    if (slice.taken < slice.events.size()) {
      hand.through = slice.events[slice.taken]->position - 1;
      break;
    }
    lane.pinned_size -= slice.page->size_;
    lane.slices.pop_front();
  }
  if (hand.events.empty() && lane.slices.empty()) hand.fault = lane.fault;
  return hand;
}

bool Dealer::exhausted(std::uint32_t id) const {
  const auto lane = lanes_.find(id);
  return lane != lanes_.end() && lane->second.slices.empty() && !grown_ && end_ &&
         lane->second.offered >= *end_;
}

}  // namespace weir::processor
