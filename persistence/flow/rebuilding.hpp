#pragma once

// Finding the records of a run that only a damaged one names.

#include <optional>
#include <string>

#include "persistence/flow/flow_queries.hpp"

namespace weir::flow {

template <class Message>
std::optional<Message> if_intact(const std::optional<std::string>& bytes) {
  Message message;
  return bytes && message.ParseFromString(*bytes) ? std::optional{std::move(message)} : std::nullopt;
}

/// In place of one that is lost: a header that names the run's other records, and each index that it may be
/// in.
Future<messages::FlowHeader> rebuild_header(RunPlace place, std::string id, Time now);

/// A state that covers all the channel's messages, with those that executions had taken.
Future<messages::ChannelState> rebuild_channel(RunPlace place, std::string key);

}  // namespace weir::flow
