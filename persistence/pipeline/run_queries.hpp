#pragma once

// Reading runs from the store. A record that does not decode fails the future with DecodeError.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/client.hpp>

#include "core/pipeline/records.hpp"
#include "persistence/pipeline/run_layout.hpp"
#include "persistence/store.hpp"

namespace weir {

using StorePtr = std::shared_ptr<store::Store>;

/// A header together with its bytes, for a guard that it has not changed.
struct HeaderRead {
  std::optional<std::string> bytes;
  messages::RunHeader header;
};

struct RunRead {
  std::optional<std::string> header_bytes;
  StoredRun run;
};

struct InboxEntry {
  store::Position position;
  messages::Request request;
};

Future<HeaderRead> read_header(const StorePtr& store, const RunLayout& layout);

/// The run as of one moment. Without `to_resume`, it leaves out what only an owner needs.
Future<RunRead> read_run(StorePtr store, RunLayout layout, bool to_resume);

/// Some of the entries after a position, or none if there are none.
Future<std::vector<InboxEntry>> read_inbox(const StorePtr& store, const RunLayout& layout,
                                           store::Position after);

[[noreturn]] void throw_unknown_run(const std::string& id);

Future<RunFigures> read_figures(StorePtr store, RunLayout layout);

// These two fail with NotFound for an unknown id.
Future<RunStatus> read_status(StorePtr store, RunLayout layout);
Future<std::vector<HistoryEntry>> read_history(StorePtr store, RunLayout layout);

/// A page of an index that each scope has, without the runs that are in another state than the options name.
Future<RunPage> list_runs(StorePtr store, std::string index, ListOptions options, std::string page);

}  // namespace weir
