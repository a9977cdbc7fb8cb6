#pragma once

// What all of the command's JSON has in common.

#include <string>

#include <google/protobuf/util/json_util.h>

#include <weir/failure.hpp>
#include <weir/status.hpp>

#include "cli/text.hpp"
#include "messages/output.pb.h"

namespace weir::cli {

google::protobuf::util::JsonPrintOptions json_options();
/// One line, for a message of a type that is compiled in.
std::string to_json(const google::protobuf::Message& message);

google::protobuf::Timestamp timestamp(Time time);
void fill(messages::output::Failure& out, const Failure& failure);

/// Fills all but the entry's `task`, which pipelines and flows print under different names.
template <class History>
typename History::Entry& add_entry(History& history, const HistoryEntry& entry) {
  typename History::Entry& added = *history.add_entries();
  added.set_number(static_cast<double>(entry.number));
  *added.mutable_time() = timestamp(entry.time);
  added.set_event(valid_utf8(entry.event));
  added.set_attempt(entry.attempt);
  added.set_detail(valid_utf8(entry.detail));
  return added;
}

}  // namespace weir::cli
