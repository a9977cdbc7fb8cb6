#pragma once

// What any process, or any shard's outbox, can ask of a flow. Each is one guarded commit.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/flow_handle.hpp>

#include "persistence/flow/shard_layout.hpp"
#include "persistence/postmark.hpp"

namespace weir::flow {

using StorePtr = std::shared_ptr<store::Store>;

/// Puts a call in the inbox of the run that `call.to` names, and answers with that run. Fails with NotFound
/// or WrongState if there is no run that can take it. `now` is when a run that this starts was created.
Future<Started> send_call(StorePtr store, messages::FlowCall call, Time now);
/// The same for an outbox's calls to one shard, in one commit. They have no request ids. If any is refused,
/// as a start is when its id has a run, none is sent.
Future<void> send_posted(StorePtr store, std::vector<messages::FlowCall> calls, Time now,
                         store::Postmark postmark);

/// Gives a start the id and time of the run that it is to make.
void name_run(messages::FlowCall& start, Time now);
/// Adds the writes that make that run its id's latest, and list it.
void add_opening(const messages::FlowCall& start, std::vector<store::Write>& writes);
/// The header that a start writes, before any host has seen it.
messages::FlowHeader first_header(const messages::FlowCall& start);

[[noreturn]] void throw_unknown_flow(const std::string& type, const std::string& id);

/// Notes a flow type in the catalogue, with parts of it.
Future<void> describe_flow(const StorePtr& store, const std::string& type,
                           const std::vector<messages::FlowPart>& parts);

}  // namespace weir::flow
