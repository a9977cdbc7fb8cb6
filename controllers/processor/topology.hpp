#pragma once

// Which segments a processor has, and how operators' wishes change that. The header that these functions
// change has the revision under which it is to be stored.

#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "core/processor/records.hpp"

namespace weir::processor {

inline constexpr std::uint64_t no_end = std::numeric_limits<std::uint64_t>::max();

/// Throws InvalidArgument for a number of segments that a processor cannot have.
void check_segment_count(std::size_t count);
/// Gives a new processor its segments.
void lay_out(Header& header, std::size_t count);
/// Throws NotFound.
Segment find_segment(const Header& header, std::uint32_t id);
Segment owner_of(const Header& header, std::string_view key);

Wish& add_wish(Header& header, Wish::Kind kind);
/// Also drops the splits and merges that stood on it. False if it is not there.
bool drop_wish(Header& header, const Wish& wish);
bool has_wish(const Header& header, const Wish& wish);
inline bool reshapes(const Wish& wish) { return wish.kind() == Wish::SPLIT || wish.kind() == Wish::MERGE; }

// These throw WrongState for a wish that is refused. A repeated one is not added again.

Wish wish_split(Header& header, std::uint32_t id);
Wish wish_merge(Header& header, std::uint32_t id);
void wish_scale(Header& header, std::size_t count);

/// The segments whose claims it takes to carry the wish out. None if it is for a holder to carry out, or
/// waits for an earlier wish.
std::vector<Segment> claims_for(const Header& header, const Wish& wish);

/// For a merge whose halves are not level: the one that must first catch up.
std::optional<Segment> lagging_half(const Header& header, const Records& records, const Wish& wish);

/// By id, the segments that may be held, and the position at which each is to be released.
std::map<std::uint32_t, std::uint64_t> runnable(const Header& header, const Records& records);

/// Carries out a split, or a merge of halves that are level.
void reshape(Header& header, Records& records, const Wish& wish);

/// Moves every token, and remembers what is thereby replayed.
void rewind(Header& header, Records& records, std::uint64_t position);

}  // namespace weir::processor
