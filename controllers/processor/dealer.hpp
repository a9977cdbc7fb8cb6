#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/segment.hpp>

#include "core/processor/blocks.hpp"

namespace weir::processor {

/// Tells a block from another that took its place after the store lost writes.
struct BlockName {
  /// The position of its last event.
  std::uint64_t last = 0;
  Time time = {};
  bool operator==(const BlockName&) const = default;
};

struct PagedEvent : EventView {
  /// What the sequencing policy threw.
  std::exception_ptr error = nullptr;
};

/// What one read of the log gave. It begins with the block that holds `after`, if the log has that.
class Page {
 public:
  /// Gives each event its sequencing key, which may call the user's code. Throws DecodeError.
  Page(std::uint64_t after, std::vector<std::pair<BlockName, std::string>> blocks, bool reaches_end,
       const Sequencing& sequencing);
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;

  const PagedEvent& front() const { return events_.front(); }

 private:
  friend class Dealer;
  void sequence(PagedEvent& event, const Sequencing& sequencing);
  /// Of the block that holds a position, which is not past the page.
  BlockName block_of(std::uint64_t position) const;

  const std::uint64_t after_;
  const std::vector<std::pair<BlockName, std::string>> blocks_;
  bool reaches_end_;
  std::size_t size_ = 0;
  std::vector<PagedEvent> events_;
  std::vector<std::uint32_t> hashes_;
  std::deque<std::string> made_keys_;
};

/// The next of one segment's events.
struct Hand {
  std::vector<const PagedEvent*> events = {};
  /// The segment has no other event up to here.
  std::uint64_t through = 0;
  /// While the log has this block, it has the events up to `through` as they were read.
  BlockName anchor = {};
  /// Why no more will come, once the events are used up.
  std::optional<std::string> fault = {};
  std::vector<std::shared_ptr<const Page>> pages = {};
};

/// Decides what a process reads of a log, and deals that out to the segments that it holds. They share one
/// read, from the lowest of their positions, which pauses while the buffer of a segment there is full.
class Dealer {
 public:
  /// The segment gets its events after `after`, up to and including `until`. It replaces one of that id.
  void join(Segment segment, std::uint64_t after, std::uint64_t until);
  void leave(std::uint32_t id) { lanes_.erase(id); }
  void log_grew() { grown_ = true; }

  struct Read {
    std::uint64_t after = 0;
    std::size_t blocks = 0;
  };
  /// The read to make now, if any. One is in progress at a time, and ends with one of the next three calls.
  std::optional<Read> begin_read();
  /// Returns the segments that have something new.
  std::vector<std::uint32_t> deal(const std::shared_ptr<const Page>& page);
  std::vector<std::uint32_t> fail(const std::string& fault);
  void forget_read() { reading_ = false; }

  Hand take(std::uint32_t id, std::size_t most);
  /// Whether the segment has taken all that the log is known to hold.
  bool exhausted(std::uint32_t id) const;

 private:
  /// The events of one page that wait for one segment.
  struct Slice {
    std::shared_ptr<const Page> page;
    std::vector<const PagedEvent*> events;
    std::size_t taken = 0;
  };

  struct Lane {
    Segment segment;
    std::uint64_t offered = 0;
    std::uint64_t until = 0;
    BlockName anchor = {};
    std::deque<Slice> slices = {};
    std::size_t waiting = 0;
    std::size_t pinned_size = 0;
    std::optional<std::string> fault = {};

    bool wants_more() const { return offered < until && !fault; }
    bool full() const;
  };

  static bool offer(const std::shared_ptr<const Page>& page, Lane& lane);
  void size_next_read(const Page& page);

  std::map<std::uint32_t, Lane> lanes_;
  bool reading_ = false;
  bool grown_ = false;
  /// The log's end, unless it may have grown since that was seen.
  std::optional<std::uint64_t> end_;
  std::size_t blocks_to_read_ = 4;
};

}  // namespace weir::processor
