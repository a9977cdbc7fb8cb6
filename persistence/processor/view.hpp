#pragma once

// A processor's header and segments: reading them as of one moment, and changing them if they still stand.

#include <functional>

#include "core/processor/records.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

struct View {
  Header header;
  Records records;
  /// The bytes of the header and of each record, for guards.
  std::string stored_header;
  std::map<std::uint32_t, std::optional<std::string>> stored_records;
  std::uint64_t trimmed = 0;
  std::uint64_t end = 0;
  /// Holds until the log is trimmed again.
  store::RecordIs untrimmed;
  Time now;

  /// Of the stored tokens.
  std::uint64_t lowest() const;
};

/// Fails with NotFound.
Future<Layout> find_processor(const StorePtr& store, const std::string& name);

/// Nothing if there is no such processor.
Future<std::optional<View>> try_read_view(StorePtr store, Layout layout);
/// Fails with NotFound.
Future<View> read_view(const StorePtr& store, const Layout& layout);

/// Commits a new header, and the records that have its revision or are gone, after `commit`. They must all be
/// as in the view, or the answer is false and nothing is written. The instances hear of it.
Future<bool> commit_change(const StorePtr& store, const Layout& layout, const View& view, Header header,
                           const Records& records, store::Commit commit);

/// Commits what `change` makes of the header, and calls it again if that has changed meanwhile. It is given
/// the header with its next revision, and answers false to leave it. The answer is the header as it is left.
Future<Header> change_header(StorePtr store, Layout layout, std::function<bool(Header&)> change);

/// Creates the processor with these segments, unless it exists. Fails with Conflict if it has another log.
Future<void> create_processor(StorePtr store, Layout layout, Header header, LogStart start);

}  // namespace weir::processor
