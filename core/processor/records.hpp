#pragma once

// Between a processor's stored messages and their public forms.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/processor_handle.hpp>

#include "core/stored_time.hpp"
#include "messages/processor.pb.h"

namespace weir::processor {

using Header = messages::ProcessorHeader;
using messages::SegmentRecord;
using messages::Wish;

inline Segment to_segment(const messages::SegmentName& name) { return {name.id(), name.mask()}; }
void store_segment(Segment segment, messages::SegmentName& name);
std::vector<Segment> segments_of(const Header& header);
inline std::optional<std::string> reset_context_of(const Header& header) {
  return header.has_reset_context() ? std::optional{header.reset_context()} : std::nullopt;
}

/// "LENGTH:NAME", which can precede anything without ambiguity.
inline std::string prefix_of(const std::string& name) { return std::to_string(name.size()) + ':' + name; }

/// By segment id.
using Records = std::map<std::uint32_t, SegmentRecord>;
/// Of a record that stands in for one that is missing or cannot be decoded. Only a reset replaces it.
inline bool is_damaged(const SegmentRecord& record) { return record.revision() == 0; }

/// Which of a segment's events are replays.
class ReplayMarks {
 public:
  ReplayMarks(const Header& header, Segment segment);

  bool flags(std::uint64_t position, std::string_view key) const;
  /// The last position that may be flagged, if that is past `position`.
  std::optional<Token> until(std::uint64_t position) const;

 private:
  std::vector<std::pair<Segment, std::uint64_t>> marks_;
  std::uint64_t furthest_ = 0;
};

/// Of one key's dead letters, in order.
using Positions = std::vector<std::uint64_t>;
using Sequences = std::map<std::string, Positions, std::less<>>;

std::string encode_letter(const EventLetter& letter);
EventLetter decode_letter(std::string_view bytes, std::string key, std::uint64_t position);

}  // namespace weir::processor
