#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/queue/records.hpp"
#include "persistence/postmark.hpp"

namespace weir::queue {

/// A change to some of a number of items, such as messages.
struct Change {
  store::Scope scope = {};
  std::size_t items = 1;
  /// Makes the change for the items from `first` up to `end`. What its last call for an item found is what
  /// counts.
  std::function<void(Records&, std::size_t first, std::size_t end)> make = nullptr;
  bool grows = false;
  /// With this, all the items go in one commit.
  std::optional<store::Postmark> postmark = {};
  /// A record, and a time, that are known well enough to save a read. The record is still guarded.
  std::optional<store::RecordIs> assumed = {};
  std::optional<Time> now = {};
};

struct Changed {
  /// So many of the items, from the first, have been committed. All of them, unless there is an error.
  std::size_t items = 0;
  std::exception_ptr error = nullptr;
  /// The store's clock, as last seen.
  std::optional<Time> now = {};

  void check() const {
    if (error) std::rethrow_exception(error);
  }
};

/// Reads what the change needs, and commits it under guards. When another process gets in between, it starts
/// again with fewer items at a time, so that a large change cannot be starved. Items commit in order.
Future<Changed> commit_change(std::shared_ptr<store::Store> store, Change change);

inline store::Score score_of(Time time) {
  return std::chrono::ceil<std::chrono::milliseconds>(time).time_since_epoch().count();
}
inline Time time_of_score(store::Score score) { return Time{std::chrono::milliseconds{score}}; }

}  // namespace weir::queue
