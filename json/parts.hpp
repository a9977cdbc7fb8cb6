#pragma once

// What all of the JSON has in common. The command and the server print the same messages.

#include <cstdint>
#include <optional>
#include <string>

#include <google/protobuf/util/json_util.h>

#include <weir/detail/text.hpp>
#include <weir/failure.hpp>
#include <weir/status.hpp>

#include "messages/output.pb.h"

namespace weir::json {

namespace output = messages::output;
using detail::valid_utf8;

google::protobuf::util::JsonPrintOptions print_options();
/// With its newline, for a message of a type that is compiled in.
std::string line(const google::protobuf::Message& message);

/// Protobuf would print a 64-bit integer as a string.
inline double number(std::uint64_t count) { return static_cast<double>(count); }
google::protobuf::Timestamp timestamp(Time time);
/// Nothing unless it is RFC 3339.
std::optional<Time> parse_time(const std::string& text);
output::Failure of(const Failure& failure);
void fill(google::protobuf::Map<std::string, std::string>& out, const Params& texts);

/// Sets `payload` or, for bytes that are not UTF-8, `payload_base64`.
template <class Message>
void set_payload(Message& out, const std::string& bytes) {
  valid_utf8(bytes) == bytes ? out.set_payload(bytes) : out.set_payload_base64(bytes);
}

/// Fills all but the entry's `task`, which pipelines and flows print under different names.
template <class History>
typename History::Entry& add_entry(History& history, const HistoryEntry& entry) {
  typename History::Entry& added = *history.add_entries();
  added.set_number(number(entry.number));
  *added.mutable_time() = timestamp(entry.time);
  added.set_event(valid_utf8(entry.event));
  added.set_attempt(entry.attempt);
  added.set_detail(valid_utf8(entry.detail));
  return added;
}

}  // namespace weir::json
