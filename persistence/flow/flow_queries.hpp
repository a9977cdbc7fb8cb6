#pragma once

// Reading flows from the store. A record that does not decode fails the future with DecodeError.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "persistence/flow/flow_calls.hpp"

namespace weir::flow {

using store::Values;

/// One run in the store.
struct RunPlace {
  StorePtr store;
  ShardLayout layout;
  std::string run;
  /// It was open when it was looked up.
  bool was_open = false;

  /// Parts of the run, as of one moment. The header's name is empty.
  Future<Values> get(std::vector<std::string> parts) const;
};

/// An id's latest run. Fails with NotFound.
Future<RunPlace> find_run(const StorePtr& store, const std::string& type, const std::string& id);

/// Fails with NotFound if the run has been deleted.
Future<messages::FlowHeader> read_header(const RunPlace& place);
/// An onlooker gets no sub-flows. If the run keeps changing, it gets the executions that are left of those
/// that were open a moment before, and does not wait for a lull.
enum class Reader { owner, onlooker };
/// The header, the open executions and the live sub-flows, as of one moment.
Future<StoredFlow> read_flow(RunPlace place, Reader reader = Reader::owner);
/// The names of the attributes or channels that begin with `prefix`, in order.
Future<std::vector<std::string>> read_part_names(RunPlace place, std::string prefix, std::size_t limit);

/// A channel's oldest messages, through a reader of parts.
using PartReader = std::function<Future<Values>(std::vector<std::string>)>;
Future<std::vector<Pending<std::string>>> read_pending(PartReader read, std::string channel,
                                                       std::size_t limit);

Future<FlowStatus> read_status(RunPlace place);
Future<std::vector<HistoryEntry>> read_history(RunPlace place);
Future<FlowPage> list_flows(StorePtr store, FlowQuery query);
Future<std::vector<std::string>> read_flow_types(StorePtr store);
Future<std::vector<FlowPart>> read_flow_parts(StorePtr store, std::string type);

/// As `read_flow`, but gives nothing if one of those records is damaged.
Future<std::optional<StoredFlow>> read_flow_if_intact(RunPlace place);

/// Deletes a closed run and all its parts, damaged or not, in steps that are safe to repeat. False, with
/// nothing deleted, if a retry has reopened it.
Future<bool> delete_run(RunPlace place, std::string flow_id);

}  // namespace weir::flow
