#pragma once

// Events are stored many to an entry, as an EventBlock. These write and read that without copying each one.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/event_log.hpp>
#include <weir/trace.hpp>

#include "messages/processor.pb.h"

namespace weir::processor {

using TextList = google::protobuf::RepeatedPtrField<std::string>;

EventMetadata to_metadata(const TextList& names_and_values);
void store_metadata(const EventMetadata& metadata, TextList& names_and_values);
void store_event(std::string_view key, std::string_view value, const EventMetadata& metadata,
                 messages::StoredEvent& stored);

/// The metadata with the current trace. Nothing if that would add none.
std::optional<EventMetadata> with_current_trace(const EventMetadata& metadata);

/// Throws LimitExceeded for an event that is too large. Returns its size.
std::size_t check_event(std::string_view key, std::string_view value, const EventMetadata& metadata);

struct Block {
  std::string bytes;
  std::uint32_t events = 0;
};

class Packer {
 public:
  void add(std::string_view key, std::string_view value, const EventMetadata& metadata);
  /// For an event that is being appended on this thread.
  void add_traced(std::string_view key, std::string_view value, const EventMetadata& metadata);

  std::size_t events() const { return events_; }
  std::size_t size() const { return size_; }
  std::vector<Block>& blocks() { return blocks_; }

 private:
  std::vector<Block> blocks_;
  std::size_t events_ = 0;
  std::size_t size_ = 0;
};

/// An event within bytes that are kept elsewhere.
struct EventView {
  /// The whole StoredEvent.
  std::string_view encoded;
  std::string_view key;
  std::string_view value;
  std::uint64_t position = 0;
  Time time = {};
  /// Whether its metadata may hold a trace.
  bool traced = false;

  TraceContext trace() const;
  /// With the key that is stored, whatever `key` has been made.
  Event<std::string> copy() const;
};

/// Of an encoded StoredEvent. Throws DecodeError.
EventView view_event(std::string_view encoded, std::uint64_t position, Time time);

/// Adds the events of a block, the last of which is at `last`. Throws DecodeError.
void unpack(std::string_view block, std::uint64_t last, Time time, std::vector<EventView>& events);

}  // namespace weir::processor
