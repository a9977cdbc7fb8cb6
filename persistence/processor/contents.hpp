#pragma once

// A processor's keyed state and dead letters.

#include "core/processor/records.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

Future<std::optional<std::string>> read_state(StorePtr store, Layout layout, std::string map,
                                              std::string key);
Future<std::vector<std::pair<std::string, std::string>>> read_state_page(StorePtr store, Layout layout,
                                                                         std::string map, std::string after,
                                                                         std::size_t limit);
Future<bool> has_state(const StorePtr& store, const Layout& layout, std::uint64_t epoch);
/// Erases the state of the epochs before this one, in commits of bounded size.
Future<void> sweep_state(StorePtr store, Layout layout, std::uint64_t epoch);

/// The letters of the keys that the segment owns.
Future<Sequences> read_sequences(StorePtr store, Layout layout, Segment segment);
/// Those at these positions that are still there.
Future<std::vector<EventLetter>> read_letters(StorePtr store, Layout layout, std::string key,
                                              std::vector<std::uint64_t> positions);
Future<std::vector<EventLetter>> read_first_letters(StorePtr store, Layout layout, std::string key,
                                                    std::size_t limit);
Future<Positions> read_sequence(const StorePtr& store, const Layout& layout, const std::string& key);

/// Adds the writes that leave the key with just these letters listed.
void store_sequence(const Layout& layout, const std::string& key, const Positions& positions,
                    std::vector<store::Write>& writes);

}  // namespace weir::processor
