#include "controllers/processor/topology.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir::processor {
namespace {

using SegmentSet = std::set<Segment>;

SegmentSet set_of(const Header& header) {
  const std::vector<Segment> segments = segments_of(header);
  return {segments.begin(), segments.end()};
}

void store_segments(const SegmentSet& segments, Header& header) {
  header.clear_segments();
  for (const Segment segment : segments) store_segment(segment, *header.add_segments());
}

/// What a split or a merge takes, and what it leaves.
struct Exchange {
  Exchange(Wish::Kind kind, Segment whole) : taken{whole} {
    const auto [low, high] = whole.split();
    left = {low, high};
    if (kind == Wish::MERGE) std::swap(taken, left);
  }
  explicit Exchange(const Wish& wish) : Exchange{wish.kind(), to_segment(wish.segment())} {}

  bool fits(const SegmentSet& segments) const {
    return std::ranges::all_of(taken, [&](Segment segment) { return segments.contains(segment); });
  }
  bool apply(SegmentSet& segments) const {
    if (!fits(segments)) return false;
    for (const Segment segment : taken) segments.erase(segment);
    segments.insert(left.begin(), left.end());
    return true;
  }

  std::vector<Segment> taken;
  std::vector<Segment> left;
};

/// The next step from these segments to another number of them.
std::pair<Wish::Kind, Segment> step_towards(const SegmentSet& segments, std::size_t count) {
  const auto size_order = [](Segment segment) { return std::pair{segment.mask, segment.id}; };
  if (segments.size() < count) return {Wish::SPLIT, std::ranges::min(segments, {}, size_order)};
  return {Wish::MERGE, std::ranges::max(segments, {}, size_order).merged()};
}

void keep_wishes(Header& header, const std::function<bool(const Wish&)>& keep) {
  const Header before = header;
  header.clear_wishes();
  for (const Wish& wish : before.wishes()) {
    if (keep(wish)) *header.add_wishes() = wish;
  }
}

bool is_same(const Wish& a, const Wish& b) {
  return std::tuple{a.id(), a.kind(), to_segment(a.segment())} ==
         std::tuple{b.id(), b.kind(), to_segment(b.segment())};
}

Wish wish_exchange(Header& header, Wish::Kind kind, Segment whole) {
  SegmentSet coming = set_of(header);
  for (const Wish& earlier : header.wishes()) {
    if (!reshapes(earlier)) continue;
    if (earlier.kind() == kind && to_segment(earlier.segment()) == whole) return earlier;
    Exchange{earlier}.apply(coming);
  }
  if (!Exchange{kind, whole}.apply(coming))
    throw WrongState{fmt::format("segment {} is part of a split or merge that still waits", whole.id)};
  check_segment_count(coming.size());
  Wish& wish = add_wish(header, kind);
  store_segment(whole, *wish.mutable_segment());
  return wish;
}

}  // namespace

void check_segment_count(std::size_t count) {
  if (count == 0) throw InvalidArgument{"a processor needs at least 1 segment"};
  limits::segments.check(count, "the processor");
}

void lay_out(Header& header, std::size_t count) {
  SegmentSet segments{Segment{}};
  while (segments.size() < count) Exchange{Wish::SPLIT, step_towards(segments, count).second}.apply(segments);
  store_segments(segments, header);
}

Segment find_segment(const Header& header, std::uint32_t id) {
  const auto found = std::ranges::find(header.segments(), id, &messages::SegmentName::id);
  if (found == header.segments().end()) throw NotFound{fmt::format("the processor has no segment {}", id)};
  return to_segment(*found);
}

Segment owner_of(const Header& header, std::string_view key) {
  const std::vector<Segment> segments = segments_of(header);
  return *std::ranges::find_if(segments, [&](Segment segment) { return segment.owns(key); });
}

Wish& add_wish(Header& header, Wish::Kind kind) {
  Wish& wish = *header.add_wishes();
  wish.set_kind(kind);
  wish.set_id(header.revision());
  return wish;
}

bool has_wish(const Header& header, const Wish& wish) {
  return std::ranges::any_of(header.wishes(), [&](const Wish& other) { return is_same(wish, other); });
}

bool drop_wish(Header& header, const Wish& wish) {
  if (!has_wish(header, wish)) return false;
  SegmentSet coming = set_of(header);
  keep_wishes(header, [&](const Wish& other) {
    return !is_same(wish, other) && (!reshapes(other) || Exchange{other}.apply(coming));
  });
  return true;
}

Wish wish_split(Header& header, std::uint32_t id) {
  return wish_exchange(header, Wish::SPLIT, find_segment(header, id));
}

Wish wish_merge(Header& header, std::uint32_t id) {
  const Segment whole = find_segment(header, id).merged();
  if (!Exchange{Wish::MERGE, whole}.fits(set_of(header)))
    throw WrongState{fmt::format("the sibling of segment {} has been split further", id)};
  return wish_exchange(header, Wish::MERGE, whole);
}

void wish_scale(Header& header, std::size_t count) {
  check_segment_count(count);
  keep_wishes(header, [](const Wish& wish) { return !reshapes(wish); });
  for (SegmentSet coming = set_of(header); coming.size() != count;) {
    const auto [kind, whole] = step_towards(coming, count);
    Exchange{kind, whole}.apply(coming);
    store_segment(whole, *add_wish(header, kind).mutable_segment());
  }
}

std::vector<Segment> claims_for(const Header& header, const Wish& wish) {
  if (wish.kind() == Wish::CALL_RESET_HOOK) return segments_of(header);
  if (wish.kind() == Wish::DELETE_LETTERS) return {owner_of(header, wish.key())};
  if (!reshapes(wish)) return {};
  const std::vector<Segment> taken = Exchange{wish}.taken;
  const auto exists = [&](Segment segment) {
    const auto found = std::ranges::lower_bound(header.segments(), segment, {}, to_segment);
    return found != header.segments().end() && to_segment(*found) == segment;
  };
  return std::ranges::all_of(taken, exists) ? taken : std::vector<Segment>{};
}

std::optional<Segment> lagging_half(const Header& header, const Records& records, const Wish& wish) {
  if (wish.kind() != Wish::MERGE) return std::nullopt;
  const std::vector<Segment> halves = claims_for(header, wish);
  const auto position = [&](Segment half) { return records.at(half.id).position(); };
  if (halves.empty() || position(halves[0]) == position(halves[1])) return std::nullopt;
  return std::ranges::min(halves, {}, position);
}

std::map<std::uint32_t, std::uint64_t> runnable(const Header& header, const Records& records) {
  std::map<std::uint32_t, std::uint64_t> ends;
  for (const auto& [id, record] : records) {
    if (!is_damaged(record)) ends[id] = no_end;
  }
  for (const Wish& wish : header.wishes()) {
    const std::optional<Segment> lagging = lagging_half(header, records, wish);
    for (const Segment segment : claims_for(header, wish)) {
      if (segment == lagging) continue;
      ends.erase(segment.id);
      if (lagging && ends.contains(lagging->id)) ends[lagging->id] = records.at(segment.id).position();
    }
  }
  return ends;
}

void reshape(Header& header, Records& records, const Wish& wish) {
  const Exchange exchange{wish};
  SegmentRecord record;
  record.set_revision(header.revision());
  record.set_position(records.at(wish.segment().id()).position());
  for (const Segment segment : exchange.taken) records.erase(segment.id);
  for (const Segment segment : exchange.left) records[segment.id] = record;
  SegmentSet segments = set_of(header);
  exchange.apply(segments);
  store_segments(segments, header);
}

void rewind(Header& header, Records& records, std::uint64_t position) {
  std::map<Segment, std::uint64_t> passed;
  for (const auto& mark : header.replays()) passed[to_segment(mark.segment())] = mark.position();
  for (const Segment segment : segments_of(header)) {
    SegmentRecord& record = records.at(segment.id);
    passed[segment] = std::max(passed[segment], record.position());
    record.Clear();
    record.set_revision(header.revision());
    record.set_position(position);
  }
  header.clear_replays();
  for (const auto& [segment, furthest] : passed) {
    if (furthest <= position) continue;
    messages::ReplayMark& mark = *header.add_replays();
    store_segment(segment, *mark.mutable_segment());
    mark.set_position(furthest);
  }
  keep_wishes(header, reshapes);
}

}  // namespace weir::processor
