#pragma once

#include <memory>
#include <optional>
#include <string>

#include "persistence/store.hpp"

namespace weir::store {

/// Makes the delivery of an outbox's entries happen once, however often it is tried. The receiver's scope has
/// a mark for each outbox, which moves in the commit that holds the entries' effects.
struct Postmark {
  /// The mark's record. Its name begins with '<', as no other in a receiver's scope may.
  std::string key;
  /// What the record is believed to hold, and what it is to hold.
  std::optional<std::string> before;
  std::string after;
};

/// The mark was not as believed, so nothing was written.
struct MarkMoved : Error {
  MarkMoved() : Error{"the entries may have been delivered already"} {}
};

/// Like `Store::commit`. With a postmark it also moves the mark, or fails with MarkMoved, and passes a full
/// store, since it lets an outbox drain.
Future<CommitResult> commit_posted(Store& store, Commit commit, const std::optional<Postmark>& postmark);

}  // namespace weir::store
