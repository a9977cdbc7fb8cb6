#include "core/processor/records.hpp"

#include <algorithm>

#include <weir/limits.hpp>

#include "core/processor/blocks.hpp"

namespace weir::processor {

void store_segment(Segment segment, messages::SegmentName& name) {
  name.set_id(segment.id);
  name.set_mask(segment.mask);
}

std::vector<Segment> segments_of(const Header& header) {
  std::vector<Segment> segments(header.segments_size());
  std::ranges::transform(header.segments(), segments.begin(), to_segment);
  return segments;
}

ReplayMarks::ReplayMarks(const Header& header, Segment segment) {
  for (const messages::ReplayMark& mark : header.replays()) {
    const Segment marked = to_segment(mark.segment());
    const bool share_keys = ((marked.id ^ segment.id) & marked.mask & segment.mask) == 0;
    if (!share_keys) continue;
    marks_.emplace_back(marked, mark.position());
    furthest_ = std::max(furthest_, mark.position());
  }
}

bool ReplayMarks::flags(std::uint64_t position, std::string_view key) const {
  return position <= furthest_ && std::ranges::any_of(marks_, [&](const auto& mark) {
           return position <= mark.second && mark.first.owns(key);
         });
}

std::optional<Token> ReplayMarks::until(std::uint64_t position) const {
  return position < furthest_ ? std::optional{Token{furthest_}} : std::nullopt;
}

std::string encode_letter(const EventLetter& letter) {
  messages::StoredLetter stored;
  store_event(letter.event.key, letter.event.value, letter.event.metadata, *stored.mutable_event());
  stored.set_appended(to_stored(letter.event.time));
  if (letter.cause) stored.set_cause(letter.cause->substr(0, limits::letter_cause_size));
  stored.set_parked(to_stored(letter.parked));
  stored.set_last_tried(to_stored(letter.last_tried));
  store_metadata(letter.diagnostics, *stored.mutable_diagnostics());
  return stored.SerializeAsString();
}

EventLetter decode_letter(std::string_view bytes, std::string key, std::uint64_t position) {
  const auto stored = Codec<messages::StoredLetter>::decode(bytes);
  const messages::StoredEvent& event = stored.event();
  return {{event.key(), event.value(), to_metadata(event.metadata()), Token{position},
           time_of(stored.appended())},
          std::move(key),
          stored.has_cause() ? std::optional{stored.cause()} : std::nullopt,
          time_of(stored.parked()),
          time_of(stored.last_tried()),
          to_metadata(stored.diagnostics())};
}

}  // namespace weir::processor
