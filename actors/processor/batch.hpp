#pragma once

#include <any>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/processor/site.hpp"
#include "controllers/processor/dealer.hpp"
#include "controllers/processor/keyed_state.hpp"
#include "core/processor/records.hpp"
#include "messages/outbox.pb.h"

namespace weir::processor {

/// What the batches of one claim on a segment share.
struct Bench {
  Bench(SitePtr site, const Header& header, Segment segment);

  const SitePtr site;
  const Segment segment;
  const std::uint64_t epoch;
  /// What precedes the names of KeyedState in the store, and a position in an idempotency key.
  const std::string state_prefix;
  const std::string key_prefix;
  const ReplayMarks replays;
  const std::optional<std::string> reset_context;
  /// Whether handlers may write through their context.
  const bool transactional;
  KeyedState state;
  std::stop_source stop;
};

/// Calls the handler for some events, and stands behind their contexts.
class Batch : public std::enable_shared_from_this<Batch> {
 public:
  /// The events need last only until the last call of `handle`.
  Batch(std::shared_ptr<Bench> bench, std::vector<const PagedEvent*> events, std::any checkpoint_handle)
      : bench_{std::move(bench)},
        events_{std::move(events)},
        checkpoint_handle_{std::move(checkpoint_handle)} {}

  const std::vector<const PagedEvent*>& events() const { return events_; }
  /// One serves for every event.
  EventContext make_context() { return {shared_from_this(), bench_->segment}; }

  /// Returns the event's own error, if it has one, and then its writes are undone. It throws, and undoes
  /// them too, if the store failed or the handler was stopped.
  std::exception_ptr handle(std::size_t index, EventContext& context);

  // These are for between calls of `handle`.

  /// Whether a handler has asked where the batch ends.
  bool end_is_known() const { return end_is_known_; }
  std::size_t staged_size() const { return staged_size_; }
  /// Whether it has written or read so much that it should end. All of that stays in memory until it does.
  bool is_full() const {
    return staged_size_ >= limits::batch_size || fetched_size_ >= limits::cached_state_size;
  }
  /// Adds the effects, with those that follow one another to one log joined.
  void add_effects(std::vector<store::Write>& writes);

 private:
  friend class weir::EventContext;
  using Lock = std::unique_lock<std::mutex>;

  /// Throws unless the event is being handled.
  Lock enter(Token event);
  void stage(std::size_t size);
  /// The entry's name in KeyedState, until the next call.
  std::string_view name_entry(const std::string& map, std::string_view key);
  void check_key(const std::string& map, std::string_view key) const;
  void fetch(const std::string& map);

  const std::shared_ptr<Bench> bench_;
  const std::vector<const PagedEvent*> events_;
  const std::any checkpoint_handle_;

  std::mutex mutex_;
  const PagedEvent* current_ = nullptr;
  std::size_t index_ = 0;
  bool end_is_known_ = false;
  bool watches_stop_ = false;
  std::exception_ptr store_error_;
  std::size_t staged_size_ = 0;
  std::size_t staged_before_ = 0;
  std::size_t fetched_size_ = 0;
  std::vector<messages::Outgoing> effects_;
  std::string map_;
  std::string name_;
  std::size_t map_prefix_size_ = 0;
};

}  // namespace weir::processor
