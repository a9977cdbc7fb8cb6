#include "core/processor/blocks.hpp"

#include <array>

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <weir/limits.hpp>

#include "core/trace_headers.hpp"

namespace weir::processor {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;
using messages::EventBlock;
using messages::StoredEvent;

/// Every field here is of bytes, and has a number that fits a tag of one byte.
constexpr std::uint32_t tag_of(int field) { return (static_cast<std::uint32_t>(field) << 3) | 2; }

std::size_t field_size(std::size_t length) { return 1 + CodedOutputStream::VarintSize64(length) + length; }

void begin_field(std::string& out, int field, std::size_t length) {
  std::array<std::uint8_t, 11> head{static_cast<std::uint8_t>(tag_of(field))};
  const std::uint8_t* const end = CodedOutputStream::WriteVarint64ToArray(length, &head[1]);
  out.append(reinterpret_cast<const char*>(head.data()), end - head.data());
}

void add_field(std::string& out, int field, std::string_view bytes) {
  begin_field(out, field, bytes.size());
  out += bytes;
}

/// Calls `visit` with the tag and the bytes of each field.
template <class Visit>
void for_each_field(std::string_view message, std::uint64_t position, Visit visit) {
  CodedInputStream in{reinterpret_cast<const std::uint8_t*>(message.data()),
                      static_cast<int>(message.size())};
  while (!in.ExpectAtEnd()) {
    const std::uint32_t tag = in.ReadTag();
    int length = 0;
    if (tag != tag_of(static_cast<int>(tag >> 3)) || !in.ReadVarintSizeAsInt(&length) || !in.Skip(length))
      throw DecodeError{fmt::format("the log's entry at position {} is damaged", position)};
    visit(tag, message.substr(in.CurrentPosition() - length, length));
  }
}

}  // namespace

EventMetadata to_metadata(const TextList& names_and_values) {
  EventMetadata metadata;
  for (int at = 0; at + 1 < names_and_values.size(); at += 2)
    metadata.emplace(names_and_values[at], names_and_values[at + 1]);
  return metadata;
}

void store_metadata(const EventMetadata& metadata, TextList& names_and_values) {
  names_and_values.Clear();
  for (const auto& [name, value] : metadata) {
    *names_and_values.Add() = name;
    *names_and_values.Add() = value;
  }
}

void store_event(std::string_view key, std::string_view value, const EventMetadata& metadata,
                 StoredEvent& stored) {
  *stored.mutable_key() = key;
  *stored.mutable_value() = value;
  store_metadata(metadata, *stored.mutable_metadata());
}

std::optional<EventMetadata> with_current_trace(const EventMetadata& metadata) {
  std::optional<EventMetadata> traced;
  add_current_trace(metadata, [&](std::string_view name, std::string_view value) {
    if (!traced) traced = metadata;
    traced->emplace(name, value);
  });
  return traced;
}

std::size_t check_event(std::string_view key, std::string_view value, const EventMetadata& metadata) {
  limits::name_size.check(key.size(), "an event's key");
  std::size_t size = value.size();
  for (const auto& [name, text] : metadata) size += name.size() + text.size();
  limits::event_size.check(size, "an event");
  return size + key.size();
}

void Packer::add(std::string_view key, std::string_view value, const EventMetadata& metadata) {
  std::size_t length = field_size(key.size()) + field_size(value.size());
  for (const auto& [name, text] : metadata) length += field_size(name.size()) + field_size(text.size());
  if (blocks_.empty() || blocks_.back().events == limits::block_events ||
      blocks_.back().bytes.size() + length > limits::block_size) {
    const std::size_t likely =
        blocks_.empty() ? 0 : std::min(blocks_.back().bytes.size(), limits::block_size);
    blocks_.emplace_back().bytes.reserve(likely + likely / 8);
  }
  Block& block = blocks_.back();
  begin_field(block.bytes, EventBlock::kEventsFieldNumber, length);
  add_field(block.bytes, StoredEvent::kKeyFieldNumber, key);
  add_field(block.bytes, StoredEvent::kValueFieldNumber, value);
  for (const auto& [name, text] : metadata) {
    add_field(block.bytes, StoredEvent::kMetadataFieldNumber, name);
    add_field(block.bytes, StoredEvent::kMetadataFieldNumber, text);
  }
  ++block.events;
  ++events_;
  size_ += length;
}

void Packer::add_traced(std::string_view key, std::string_view value, const EventMetadata& metadata) {
  const std::optional<EventMetadata> traced = with_current_trace(metadata);
  add(key, value, traced ? *traced : metadata);
}

TraceContext EventView::trace() const {
  return traced ? trace_in(Codec<StoredEvent>::decode(encoded).metadata()) : TraceContext{};
}

Event<std::string> EventView::copy() const {
  auto stored = Codec<StoredEvent>::decode(encoded);
  return {std::move(*stored.mutable_key()), std::move(*stored.mutable_value()),
          to_metadata(stored.metadata()), Token{position}, time};
}

EventView view_event(std::string_view encoded, std::uint64_t position, Time time) {
  EventView event{encoded, {}, {}, position, time};
  for_each_field(encoded, position, [&](std::uint32_t tag, std::string_view bytes) {
    if (tag == tag_of(StoredEvent::kKeyFieldNumber)) event.key = bytes;
    if (tag == tag_of(StoredEvent::kValueFieldNumber)) event.value = bytes;
    if (tag == tag_of(StoredEvent::kMetadataFieldNumber) && bytes == traceparent_header) event.traced = true;
  });
  return event;
}

void unpack(std::string_view block, std::uint64_t last, Time time, std::vector<EventView>& events) {
  const std::size_t first = events.size();
  for_each_field(block, last, [&](std::uint32_t /*tag*/, std::string_view encoded) {
    events.push_back(view_event(encoded, last, time));
  });
  for (std::size_t at = events.size(); at > first; --at) events[at - 1].position = last--;
}

}  // namespace weir::processor
